"""Ligand-receptor signaling on a slide or between cell types, and its comparison between slides' conditions."""

import logging
from collections.abc import Collection
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from msgspec import UNSET, UnsetType

from sctumor.algorithms.blocks import build_indicator_matrix, sample_stratified_rows
from sctumor.algorithms.spatial.communication import Flows, SpotSums, build_communication_tables, sum_flows_by_spot
from sctumor.algorithms.spatial.composition import build_panel_reference
from sctumor.algorithms.spatial.conditions import MAX_CONDITIONS, SlideSignaling, compare_conditions
from sctumor.algorithms.spatial.directions import build_arrow_table, select_top_signals
from sctumor.algorithms.spatial.preference import MAX_RECEIVERS, build_preference_table, compute_sender_preference
from sctumor.algorithms.spatial.signals import Signals, get_micron_positions, measure_signals
from sctumor.algorithms.spatial.transport import Transport
from sctumor.io.h5ad import make_storable
from sctumor.io.signaling_pairs import CELLCHAT_NAME, load_pairs
from sctumor.io.spatial_files import name_pairs, read_communication, read_flows, round_communication
from sctumor.pp.in_place import copy_results, open_called_sample, select_results
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.arguments import check_anndata, check_path
from sctumor.schema.cohort_data import Cohort
from sctumor.schema.errors import InputError
from sctumor.schema.labels import normalize_label
from sctumor.schema.options import Options
from sctumor.schema.slide_results import SlideResults
from sctumor.schema.slots import get_state, list_owned_columns, update_state
from sctumor.schema.spatial import NORMAL_EPITHELIUM, TUMOR, SignalingSummary
from sctumor.schema.types import FilePath
from sctumor.tl.cell_signaling import add_cohort_signaling, add_sample_signaling
from sctumor.tl.composition import add_composition, add_spot_table

logger = logging.getLogger(__name__)


def _solve_transport(signals: Signals, flows_path: Path | None) -> tuple[Flows, int | UnsetType]:
    """The flows, and the number of unconverged problems if they were solved here."""
    if flows_path is None:
        transport = Transport(
            signals.kernel, signals.ligands, signals.receptors, signals.ligand_of, signals.receptor_of
        )
        return transport.compute_flows, transport.unconverged_count
    return read_flows(flows_path, signals), UNSET


def _compute_preference(
    slide: SlideResults, signals: Signals, flows: Flows, seed: int
) -> tuple[pd.DataFrame, SpotSums]:
    """The preference table, and the sums by spot that it is computed from."""
    labels = slide.spot_types
    types, is_tumor = pd.Categorical(labels), (labels == TUMOR).to_numpy()
    codes, epithelial = types.codes.astype(np.int32), np.flatnonzero(labels.isin([TUMOR, NORMAL_EPITHELIUM]))
    rng = np.random.default_rng(seed)
    receivers = epithelial[sample_stratified_rows(is_tumor[epithelial].astype(int), MAX_RECEIVERS, rng)]
    sums = sum_flows_by_spot(signals.kernel, flows, len(signals.pairs), codes, receivers)
    proximity = signals.kernel.multiply(build_indicator_matrix(codes, len(types.categories)).T.toarray())[receivers]
    depth, positions = slide.totals[receivers], signals.positions[receivers]
    by_sender = {
        name: compute_sender_preference(
            sums.from_type[:, code], proximity[:, code], is_tumor[receivers], depth, positions
        )
        for code, name in enumerate(types.categories)
    }
    return build_preference_table(by_sender, signals.pairs), sums


def _add_signaling(
    slide: SlideResults, signals: Signals, database: str, flows_path: Path | None, options: Options
) -> None:
    logger.info("Inferring the signaling of %d pairs among %d spots.", len(signals.pairs), slide.adata.n_obs)
    flows, unconverged_count = _solve_transport(signals, flows_path)
    preference, sums = _compute_preference(slide, signals, flows, options.seed)
    types = slide.spot_types
    communication, pathways = build_communication_tables(
        signals.kernel, flows, signals.pairs, pd.Categorical(types), options.permutations, options.seed
    )
    top_signals = select_top_signals(communication, preference, types)
    tables = {
        "pairs": signals.pairs,
        "communication": communication,
        "pathways": pathways,
        "preference": preference,
        "top_signals": top_signals,
        "arrows": build_arrow_table(signals, flows, top_signals, types),
    }
    summary = SignalingSummary(
        engine="sctumor" if flows_path is None else "commot",
        unconverged_problems=unconverged_count,
        pairs=len(signals.pairs),
        database=database,
    )
    for key, values in ((keys.SIGNALS_SENT, sums.sent), (keys.SIGNALS_RECEIVED, sums.received)):
        add_spot_table(slide.adata, key, pd.DataFrame(values, columns=name_pairs(signals.pairs)))
    entries = {keys.SUMMARY: summary.to_json(), "options": options.get_step_options("spatial")}
    update_state(
        slide.adata, {keys.SIGNALING: entries | {name: make_storable(table) for name, table in tables.items()}}
    )


@limit_blas_threads()
def infer_signaling(
    adata: AnnData,
    *,
    pairs: FilePath | None = None,
    signaling_microns: float = Options.signaling_microns,
    signaling_kinds: str = Options.signaling_kinds,
    permutations: int = Options.permutations,
    seed: int = Options.seed,
    flows: FilePath | None = None,
) -> None:
    """Infer ligand-receptor signaling between a slide's spots, or between the predicted types of single cells.

    For single cells, `adata.uns["sctumor"]["signaling"]` gets the tables `communication` and `preference`, which
    compares malignant and normal epithelial cells as receivers. In a cohort both have patients as the replicates, and
    `by_sample` has each sample's `communication`.

    On a slide it uses COMMOT's collective optimal transport. `tl.deconvolve_spots` runs first if it has not, with the
    built-in panel. It adds the data frames `signals_sent` and `signals_received` (spots x pairs) to `adata.obsm`.
    `adata.uns["sctumor"]["signaling"]` gets the tables `communication`, `pathways` and `preference`, and the
    `top_signals` and `arrows` that `pl.plot_signaling` draws.

    Parameters
    ----------
    adata
        Single cells, or a slide with coordinates and a scale, after `tl.call_malignant_cells` or from
        `io.read_results`; or a cohort from `tl.integrate_samples`.
    pairs
        A table with the columns `ligand`, `receptor` and, optionally, `pathway`. Default: CellChatDB.
    signaling_microns
        Slides: the maximum distance between a sender and a receiver.
    signaling_kinds
        Which of CellChatDB's pairs to use: `secreted`, or `all`, which adds contact and matrix pairs.
    permutations
        The number of permutations of the spots' or cells' types for each p-value.
    seed
        Seed of every random choice.
    flows
        The output of `sctumor commot` for this slide and these pairs and options, in place of the built-in solver.
    """
    options = Options(
        seed=seed, signaling_microns=signaling_microns, signaling_kinds=signaling_kinds, permutations=permutations
    )
    pairs_path, flows_path = check_path("pairs", pairs), check_path("flows", flows)
    check_anndata("adata", adata)
    is_cohort = keys.COHORT_SAMPLES in get_state(adata)
    if is_cohort or select_results(adata).summary.slide is None:
        if flows is not None:
            raise InputError(f"flows is {flows}, but adata is not a slide.")
        if is_cohort:
            add_cohort_signaling(Cohort(adata), pairs_path, options)
            return
        with open_called_sample(adata) as results:
            add_sample_signaling(results, pairs_path, options)
            copy_results(results.adata, adata)
        return
    slide = SlideResults.from_results(select_results(adata))
    get_micron_positions(slide)
    pair_table = load_pairs(pairs_path, slide.summary.organism, signaling_kinds)
    with open_called_sample(adata) as results:
        slide = SlideResults(results.adata)
        signals = measure_signals(slide, pair_table, options.signaling_microns)
        if keys.SPOT_TYPE not in list_owned_columns(slide.adata):
            add_composition(slide, build_panel_reference(slide))
        _add_signaling(slide, signals, pairs_path.name if pairs_path else CELLCHAT_NAME, flows_path, options)
        copy_results(slide.adata, adata)


def _check_collection(name: str, values: object, length: int | None = None) -> None:
    if isinstance(values, str | PathLike | AnnData | dict | set) or not isinstance(values, Collection):
        raise InputError(f"{name} is a {type(values).__name__}; it must be a list with one item for each slide.")
    if length is not None and len(values) != length:
        raise InputError(f"{name} has {len(values)} items, but slides has {length}.")


def _load_communication(slide: AnnData | FilePath, name: str) -> pd.DataFrame:
    if not isinstance(slide, AnnData):
        return read_communication(check_path(name, slide))
    results = SlideResults.from_results(select_results(slide, name))
    if results.signaling is None:
        raise InputError(f"{name} has no signaling. Run sctumor.tl.infer_signaling.")
    return round_communication(results.get_signaling_table("communication"))


def compare_signaling(
    slides: Collection[AnnData | FilePath],
    *,
    conditions: Collection[str],
    patients: Collection[str | None] | None = None,
) -> pd.DataFrame:
    """Compare each signal between each two conditions, with patients as the replicates.

    It returns the table of conditions.tsv, in which `log2_fold_change` is `second` over `first`. The test is paired if
    at least half of the smaller condition's patients have both. `p` is NaN if a side has under two patients.

    Parameters
    ----------
    slides
        Each is an AnnData after `tl.infer_signaling`, or an output directory of `sctumor spatial`.
    conditions
        Each slide's condition. Letter case and spacing are ignored.
    patients
        Each slide's patient. A slide without one is a replicate of its own.
    """
    _check_collection("slides", slides)
    patients = [None] * len(slides) if patients is None else patients
    _check_collection("conditions", conditions, len(slides))
    _check_collection("patients", patients, len(slides))
    spellings, labels = dict[str, str](), []
    for index, (condition, patient) in enumerate(zip(conditions, patients, strict=True)):
        condition_key, patient_key = (
            "" if pd.isna(label) else normalize_label(label) for label in (condition, patient)
        )
        if not condition_key:
            raise InputError(f"conditions[{index}] is {condition!r}; every slide needs a condition.")
        # No normalized label has a tab, so the key of a slide without a patient is unique.
        labels.append((spellings.setdefault(condition_key, str(condition)), patient_key or f"\t{index}"))
    if not 2 <= len(spellings) <= MAX_CONDITIONS:
        raise InputError(f"conditions has {len(spellings)} distinct values; 2 to {MAX_CONDITIONS} are needed.")
    tables = [_load_communication(slide, f"slides[{index}]") for index, slide in enumerate(slides)]
    return compare_conditions([SlideSignaling(*label, table) for label, table in zip(labels, tables, strict=True)])
