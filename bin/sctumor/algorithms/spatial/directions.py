"""The top signals of a slide, and the direction in which each spot sends them."""

import numpy as np
import pandas as pd

from sctumor.algorithms.spatial.communication import Flows
from sctumor.algorithms.spatial.signals import Signals
from sctumor.schema.spatial import NORMAL_EPITHELIUM, TUMOR, UNCERTAIN_EPITHELIUM
from sctumor.schema.types import Bools, Floats

TOP_SIGNAL_COUNT = 4
MIN_SENDER_SPOTS = 20
MAX_ARROWS = 350  # for each signal


def select_top_signals(communication: pd.DataFrame, preference: pd.DataFrame, types: pd.Series) -> pd.DataFrame:
    """Those with the most significant preference, then the strongest between two types. `prefers` is "" for those."""
    table = communication.sort_values("per_sender_spot", ascending=False, kind="stable")
    between_types = table[(table["sender"] != table["receiver"]) & (table["sender"] != UNCERTAIN_EPITHELIUM)]
    between_types = between_types[between_types["sender"].map(types.value_counts()) >= MIN_SENDER_SPOTS]
    ranked = [preference[preference["prefers"].isin(["tumor", "normal"])], between_types, table]
    rows = [
        {"prefers": ""} | row
        for part in ranked
        for row in part.drop_duplicates("ligand").head(TOP_SIGNAL_COUNT).to_dict("records")
    ]
    top_signals = pd.DataFrame(rows, columns=["sender", "ligand", "receptor", "prefers"])
    return top_signals.drop_duplicates("ligand", ignore_index=True).head(TOP_SIGNAL_COUNT)


def compute_directions(signals: Signals, flows: Flows, pair_index: int, edge_mask: Bools) -> Floats:
    """Spots x 2: the sum, over a spot's outgoing edges in `edge_mask`, of the flow times the edge's unit vector."""
    kernel = signals.kernel
    flow = flows(slice(None), slice(pair_index, pair_index + 1))[:, 0] * edge_mask
    vectors = signals.positions[kernel.receiver] - signals.positions[kernel.sender]
    vectors *= (flow / np.maximum(np.linalg.norm(vectors, axis=1), 1e-9))[:, None]
    return np.column_stack([np.bincount(kernel.sender, component, kernel.spot_count) for component in vectors.T])


def build_arrow_table(signals: Signals, flows: Flows, top_signals: pd.DataFrame, types: pd.Series) -> pd.DataFrame:
    """The longest vectors of each signal: `signal` (its row index in `top_signals`), `x`, `y`, `dx` and `dy`.

    For a signal with a preference, only epithelial receivers count.
    """
    kernel, pairs, parts = signals.kernel, signals.pairs, [np.empty((0, 5))]
    for index, (sender, ligand, receptor, prefers) in enumerate(top_signals.itertuples(index=False)):
        is_sender = (types == sender).to_numpy()
        is_receiver = types.isin([TUMOR, NORMAL_EPITHELIUM]).to_numpy() | (not prefers)
        pair_index = int(np.argmax((pairs["ligand"] == ligand) & (pairs["receptor"] == receptor)))
        vectors = compute_directions(
            signals, flows, pair_index, is_sender[kernel.sender] & is_receiver[kernel.receiver]
        )
        lengths = np.linalg.norm(vectors, axis=1)
        rows = np.argsort(-lengths, kind="stable")[: min(MAX_ARROWS, (lengths > 1e-9).sum())]
        parts.append(np.column_stack([np.full(len(rows), index), signals.positions[rows], vectors[rows]]))
    return pd.DataFrame(np.vstack(parts), columns=["signal", "x", "y", "dx", "dy"]).astype({"signal": int})
