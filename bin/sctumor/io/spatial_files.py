"""The tables under spatial/<sample>/, and the files that are exchanged with the commot package."""

from pathlib import Path

import numpy as np
import pandas as pd

from sctumor.algorithms.spatial.communication import Flows
from sctumor.algorithms.spatial.signals import Signals
from sctumor.io.h5ad import create_anndata, make_storable
from sctumor.io.output_files import write_file_atomically
from sctumor.io.tables import write_json, write_tsv
from sctumor.schema import keys
from sctumor.schema.errors import InputError
from sctumor.schema.slide_results import SlideResults
from sctumor.schema.spatial import SpatialSummary

SIGNIFICANT_DIGITS = 4
COMMUNICATION_FILE = "communication.tsv"
OPTIONAL_FILES = (
    COMMUNICATION_FILE, "pathways.tsv", "preference.tsv", "signals.h5ad", "signaling.png", "signaling.pdf",
    "composition.png", "composition.pdf",
)  # fmt: skip


def name_pairs(pairs: pd.DataFrame) -> pd.Index:
    return pd.Index(pairs["ligand"] + "-" + pairs["receptor"])


def _write_signaling(slide: SlideResults, directory: Path) -> None:
    for name in ("communication", "pathways", "preference"):
        write_tsv(slide.get_signaling_table(name), directory / f"{name}.tsv", SIGNIFICANT_DIGITS)
    pairs = slide.get_signaling_table("pairs")
    obs, var = make_storable(slide.spot_types.to_frame("type")), make_storable(pairs.set_axis(name_pairs(pairs)))
    layers = {
        "sent": np.asarray(slide.get_obsm(keys.SIGNALS_SENT)),
        "received": np.asarray(slide.get_obsm(keys.SIGNALS_RECEIVED)),
    }
    by_spot = create_anndata(None, obs, var, layers=layers, obsm={keys.SPATIAL: slide.positions})
    by_spot.write_h5ad(directory / "signals.h5ad")


def write_spatial_tables(slide: SlideResults, summary: SpatialSummary, directory: Path) -> None:
    spots = slide.cells.filter([*keys.COORDINATES, keys.CALL, keys.TUMOR_FRACTION, keys.REGION])
    spots = spots.assign(type=slide.spot_types)
    if summary.composition is not None:
        spots = pd.concat([spots, slide.weights.round(4).add_prefix("weight_")], axis=1)
    write_tsv(spots.rename_axis("barcode").reset_index(), directory / "spots.tsv")
    if summary.signaling is not None:
        _write_signaling(slide, directory)
    write_json(summary.to_dict(), directory / "summary.json")


def read_communication(directory: Path) -> pd.DataFrame:
    if not (path := directory / COMMUNICATION_FILE).is_file():
        raise InputError(f"{directory} has no {COMMUNICATION_FILE}, which `sctumor spatial` writes.")
    return pd.read_csv(path, sep="\t", keep_default_na=False, dtype={"sender": str, "receiver": str})


def round_communication(table: pd.DataFrame) -> pd.DataFrame:
    """`per_sender_spot` as the file has it, so that a comparison is the same from memory and from disk."""
    return table.assign(
        per_sender_spot=[float(f"{value:.{SIGNIFICANT_DIGITS}g}") for value in table["per_sender_spot"]]
    )


def write_signals(signals: Signals, max_distance: float, path: Path) -> None:
    """The input of `sctumor commot`."""
    with write_file_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(
            file,
            limit=max_distance,
            ligands=signals.ligands,
            receptors=signals.receptors,
            ligand_of=signals.ligand_of,
            receptor_of=signals.receptor_of,
            sender=signals.kernel.sender,
            receiver=signals.kernel.receiver,
            positions=signals.positions,
        )


def read_flows(path: Path, signals: Signals) -> Flows:
    """The output of `sctumor commot` for `signals`, memory-mapped."""
    try:
        values = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise InputError(f"{path.name} is not the output of `sctumor commot`.") from error
    if values.shape != (len(signals.kernel.sender), len(signals.pairs)):
        raise InputError(f"{path.name} was made from another slide, or with other options.")
    return lambda edges, pairs=slice(None): np.asarray(values[edges, pairs])
