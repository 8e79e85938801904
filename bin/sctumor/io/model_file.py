"""model.npz: a SCellBOW model as plain arrays, so that reading one runs no code."""

import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sctumor.algorithms.qc.genes import update_symbols
from sctumor.algorithms.survival.doc2vec import Model
from sctumor.schema.errors import InputError

MODEL_FORMAT = 1
MAX_MODEL_BYTES = 1e9


def serialize_model(model: Model) -> dict[str, Any]:
    weights = {"vectors": model.vectors, "noise": model.noise, "center": model.center}
    return {"format_version": MODEL_FORMAT, "genes": model.genes.to_numpy(str), **weights}


def deserialize_model(arrays: Mapping[str, Any]) -> Model:
    """Raises ValueError or KeyError if `arrays` are not a model's."""
    if arrays["format_version"] != MODEL_FORMAT:
        raise ValueError(f"its format is {arrays['format_version']}, and this version reads {MODEL_FORMAT}")
    weights = [arrays[name].astype(np.float32) for name in ("vectors", "noise", "center")]
    model = Model(pd.Index(arrays["genes"].astype(str), dtype=object), *weights)
    if model.vectors.shape != (len(model.genes), *model.center.shape) or model.noise.shape != model.genes.shape:
        raise ValueError("the shapes of its arrays are inconsistent")
    if not model.genes.is_unique or not all(np.isfinite(array).all() for array in weights):
        raise ValueError("it has repeated genes or non-finite values")
    # The release that saved it may have had earlier symbols. Two genes that now share one keep theirs.
    symbols = update_symbols(model.genes, "human")
    return replace(model, genes=symbols.where(~symbols.duplicated(keep=False), model.genes))


def write_model(model: Model, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **serialize_model(model))


def is_model_file(path: Path) -> bool:
    """Whether `path` is a model, and not counts to pre-train on."""
    if path.suffix == ".npz":
        return True
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "format_version.npy" in archive.namelist()


def read_model(path: Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
                raise ValueError(f"it unpacks to over {MAX_MODEL_BYTES / 1e9:g} GB")
        with np.load(path, allow_pickle=False) as arrays:
            return deserialize_model(arrays)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} is not a model that sctumor saved: {error}.") from error
