"""Building a sample's summary.json from its steps."""

import math
import platform
from importlib.metadata import version

import msgspec
import numpy as np
import pandas as pd

from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.calling.rules import PROBABILITY_DIGITS, Decision
from sctumor.reference.genome import ASSEMBLY
from sctumor.schema import keys
from sctumor.schema.constants import CALLS, FORMAT_VERSION, VERSION
from sctumor.schema.summary import (
    BarcodeCounts,
    CloneSummary,
    DetectionLimit,
    FalsePositiveRate,
    ModelSummary,
    OptionValues,
    OverrideSummary,
    SampleSummary,
)
from sctumor.schema.types import Bools, Floats

LIBRARIES = ("anndata", "igraph", "numpy", "pandas", "scipy", "torch")


def compute_wilson_upper_bound(events: int, trials: int) -> float:
    """The upper end of Wilson's 95% interval for a proportion.

    scipy.stats.binomtest is not used: its import takes 0.54 to 0.63 s of CPU for every sample.
    """
    z = 1.959964
    return (events + z**2 / 2 + z * math.sqrt(events * (trials - events) / trials + z**2 / 4)) / (trials + z**2)


def measure_false_positive_rate(probabilities: Floats, threshold: float) -> FalsePositiveRate | None:
    """From the cells of normal groups that were held out of the baseline.

    It counts probabilities and not calls, since a cell that the user named normal is never called malignant.
    """
    if (cell_count := len(probabilities)) == 0:
        return None
    error_count = int((probabilities.round(PROBABILITY_DIGITS) >= threshold).sum())
    upper_bound = round(compute_wilson_upper_bound(error_count, cell_count), 4)
    return FalsePositiveRate(cell_count, error_count, error_count / cell_count, upper_bound)


def _select_held_out_normals(caller: Caller, decision: Decision) -> Bools:
    """The baseline is chosen by copy number, so it has the cells of any clone that only another source shows."""
    is_clonal = decision.unclipped_probability >= caller.thresholds.malignant_probability
    has_copy_number = pd.Series(decision.evidence).str.contains(caller.evidence.copy_number_source.name).to_numpy(bool)
    return np.asarray(caller.copy_number.cells["held_out"].to_numpy() & (has_copy_number | ~is_clonal))


def build_summary(
    caller: Caller,
    decision: Decision,
    clones: list[CloneSummary],
    sex: str | None,
    detection_limit: DetectionLimit | None,
    model: ModelSummary,
    overrides: OverrideSummary | None,
    call_options: OptionValues,
) -> SampleSummary:
    sample, copy_number = caller.sample, caller.copy_number
    held_out_probabilities = decision.unclipped_probability[_select_held_out_normals(caller, decision)]
    alleles = None if (source := caller.evidence.allele_source) is None else source.build_summary()
    obs, qc, cna = sample.adata.obs, sample.record, copy_number.record
    malignant, normal, uncertain = (int((obs[keys.CALL] == call).sum()) for call in CALLS[:3])
    filtered = sum(qc.qc.filtered.values())
    by_lineage = pd.crosstab(sample.cells["lineage"].array, obs[keys.CALL].array)
    region_count = obs[keys.REGION].nunique() if sample.positions is not None else 0
    versions = {"sctumor": VERSION, "python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return SampleSummary(
        format_version=FORMAT_VERSION,
        sample=sample.name,
        verdict=decision.verdict,
        why=f"{decision.why} {alleles.problem}" if alleles and alleles.problem else decision.why,
        counts=BarcodeCounts(len(obs) + filtered, malignant, normal, uncertain, filtered),
        malignant_fraction=round(malignant / len(obs), 4),
        overrides=overrides,
        assay="spatial" if sample.is_slide else "cells",
        slide=qc.slide and msgspec.structs.replace(qc.slide, regions=region_count),
        organism=qc.organism,
        assembly=ASSEMBLY[qc.organism],
        lineages={name: {call: int(n) for call, n in row.items() if n} for name, row in by_lineage.iterrows()},
        clones=clones,
        reference=cna.reference,
        false_positive_rate=measure_false_positive_rate(
            held_out_probabilities, caller.thresholds.malignant_probability
        ),
        detection_limit=detection_limit,
        qc=qc.qc,
        cna=cna.cna,
        model=model,
        options=qc.options | cna.options | call_options,
        versions=versions | cna.versions,
        sex=sex,
        merged_signs=list(decision.merged_signs),
        alleles=alleles,
    )
