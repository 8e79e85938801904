"""Arm-level changes that recur across the cohort's tumors."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from sctumor.report.cohort import CalledSample
from sctumor.schema.constants import CHROMOSOMES
from sctumor.schema.summary import CloneSummary

COLUMNS = ["organism", "arm", "tumors", "gained", "lost"]

type ArmChange = tuple[str, str]  # the arm, and gain or loss


def _find_clonal_changes(clones: list[CloneSummary]) -> set[ArmChange]:
    """The changes in at least half of the cells of `clones`."""
    carrier_counts = Counter[ArmChange]()
    for clone in clones:
        carrier_counts.update({(arm, "gain"): clone.cells for arm in clone.gains})
        carrier_counts.update({(arm, "loss"): clone.cells for arm in clone.losses})
    cell_count = sum(clone.cells for clone in clones)
    return {change for change, count in carrier_counts.items() if 2 * count >= cell_count}


def build_arm_table(samples: Sequence[CalledSample]) -> pd.DataFrame:
    """cohort/arms.tsv. A patient's samples count as one tumor, which has a change if any of them does."""
    tumors_by_organism = defaultdict[str, dict[tuple[str, str], set[ArmChange]]](lambda: defaultdict(set))
    for sample in samples:
        if sample.summary.clones:
            tumor = ("patient", sample.row.patient_key) if sample.row.patient_key else ("sample", sample.row.id)
            tumors_by_organism[sample.summary.organism][tumor] |= _find_clonal_changes(sample.summary.clones)
    rows = []
    for organism, tumors in tumors_by_organism.items():
        counts = Counter(change for changes in tumors.values() for change in changes)
        for arm in sorted(
            {arm for arm, _ in counts}, key=lambda arm: (CHROMOSOMES.index(f"chr{arm.rstrip('pq')}"), arm)
        ):
            rows.append([organism, arm, len(tumors), counts[arm, "gain"], counts[arm, "loss"]])
    return pd.DataFrame(rows, columns=COLUMNS)
