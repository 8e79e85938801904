"""A caller's predictions: its native file, or any table of barcode and label."""

from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.io.annotations import read_metadata
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_label

# CopyKAT's, PreCanCell's, Cancer-Finder's, then those of the packaged tools, then generic names.
LABEL_COLUMNS = (
    "copykat.pred", "pred_label", "predict", "final_pred", "scMalignantFinder_prediction", "malignancy_call", "class",
    "call", "label", "prediction",
)  # fmt: skip
LABELS_BY_CALL = {
    "malignant": (
        "malignant", "tumor", "tumour", "cancer", "aneuploid", "c2:aneuploid:low.conf", "true", "yes", "1", "1.0",
    ),
    "normal": (
        "normal", "non_cancer", "non-cancer", "non-malignant", "nonmalignant", "benign", "diploid",
        "c1:diploid:low.conf", "false", "no", "0", "0.0",
    ),
    "uncalled": ("uncertain", "filtered", "not.defined", "unknown", "unassigned", "na", "nan", "none", ""),
}  # fmt: skip
CALL_BY_LABEL = {label: call for call, labels in LABELS_BY_CALL.items() for label in labels}


def read_predictions(path: Path, barcodes: pd.Index) -> np.ndarray:
    """malignant, normal or uncalled for each of `barcodes`."""
    labels = read_metadata(path, LABEL_COLUMNS, barcodes)
    keys = labels.map({label: normalize_label(label) for label in labels.dropna().unique()}).astype(object)
    keys = keys.where(keys.notna(), "")
    if unknown := sorted(set(keys) - set(CALL_BY_LABEL)):
        raise InputError(f"{path.name} has the label '{unknown[0]}'. Use malignant, normal or uncertain.")
    return keys.map(CALL_BY_LABEL).to_numpy()
