"""The model's settings for training. The benchmark and the explanations vary them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingConfig:
    seed: int = 0
    max_epochs: int = 1000
    device: str = "auto"
    masked: bool = True  # softmax over a cell's neighbors, or over all cells with the others scoring 0
    learning_rate: float = 5e-3
    # Stop when ten epochs lower the mean loss by less than this share. None: never.
    tolerance: float | None = 0.005
    # How many checkpoints of the second half of training to compare. None: every one, from the start.
    checkpoints: int | None = 3
    leiden_neighbors: int = 15  # 30 blur a subclone of a few dozen cells into its parent
    cna_weights: bool = True  # or every edge weighs 1
    graph: bool = True  # or a plain autoencoder of expression


DEFAULT = TrainingConfig()
PUBLISHED = TrainingConfig(masked=False, learning_rate=1e-3, tolerance=None, checkpoints=None, leiden_neighbors=30)
