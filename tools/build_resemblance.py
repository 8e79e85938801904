"""Write the resemblance model of bin/sctumor/reference/data from the weights of aeacus 0.6.0.

    python tools/build_resemblance.py AEACUS_MODEL_DIRECTORY

Its three branches' first layers are replaced by their best approximation of rank RANK, with one byte a value. That is
a fiftieth of the size and a sixth of the arithmetic, and needs neither torch nor scanpy.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from sctumor.algorithms.qc.genes import update_symbols
from sctumor.reference.genome import DATA_DIRECTORY

RANK = 64
BRANCHES = ("experts.0", "experts.1", "gate")


def read_parameters(path: Path) -> dict[str, np.ndarray]:
    numpy_types = [np.ndarray, np.dtype, np.dtypes.Float32DType, np.dtypes.Float64DType]
    with torch.serialization.safe_globals([np._core.multiarray._reconstruct, *numpy_types]):
        checkpoint = torch.load(path, map_location="cpu")
    return {name: tensor.numpy() for name, tensor in checkpoint["model_state_dict"].items()}


def write_model(directory: Path) -> None:
    parameters = read_parameters(directory / "moe.pt")

    def stack_branches(name: str) -> np.ndarray:
        return np.stack([parameters[f"{branch}.{name}"] for branch in BRANCHES])

    def stack_outputs(name: str) -> np.ndarray:
        """Each expert's logit, and the gate's logit of the second expert against the first."""
        first, second, gate = (parameters[f"{branch}.{name}"] for branch in BRANCHES)
        return np.stack([first[0], second[0], gate[1] - gate[0]])

    left, singular_values, axes = np.linalg.svd(np.vstack(stack_branches("0.weight")), full_matrices=False)
    steps = np.abs(axes[:RANK]).max(axis=1) / 127
    genes = pd.Index(pd.read_csv(directory / "geneorder.tsv", header=None)[0])
    np.savez_compressed(
        DATA_DIRECTORY / "resemblance.npz",
        genes=update_symbols(genes, "human").to_numpy(dtype="S"),
        mean=np.load(directory / "train_mean.npy"),
        sd=np.load(directory / "train_std.npy"),
        axes=np.rint(axes[:RANK].T / steps).astype(np.int8),
        hidden_weight=(left[:, :RANK] * singular_values[:RANK] * steps).T,
        hidden_bias=stack_branches("0.bias"),
        norm_weight=stack_branches("1.weight"),
        norm_bias=stack_branches("1.bias"),
        output_weight=stack_outputs("4.weight"),
        output_bias=stack_outputs("4.bias"),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    write_model(parser.parse_args().directory)
