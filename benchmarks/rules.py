"""Print the rule ablation of docs/methods.md: what changes when each rule is left out of the caller's table.

    python benchmarks/rules.py SAMPLE [SAMPLE ...] [--tumor-lineage NAME=LINEAGE ...]

A SAMPLE is the counts of cells or of a slide. Each is called twice: without tumor_lineage, and with the one given for
its file name without the suffix, or else with epithelial. QC, copy number and the embedding run once for each sample.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from simulate import format_markdown

from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.calling.observation.base import CloneAssignment
from sctumor.algorithms.calling.rules import RULES, RuleInputs, assign_calls
from sctumor.algorithms.near_diploid.lineages import DEFAULT_TUMOR_LINEAGE
from sctumor.algorithms.network.embedding import embed_cells
from sctumor.algorithms.network.features import find_signature_columns
from sctumor.io.counts import open_counts
from sctumor.io.gene_sets import read_signatures
from sctumor.pp.qc import build_sample
from sctumor.runtime.threads import limit_blas_threads, track_progress
from sctumor.schema.constants import TUMOR_LINEAGES
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.summary import SampleMetadata
from sctumor.tl.calling import create_training_config
from sctumor.tl.copy_number import add_copy_number


def assign_sample_clones(path: Path, tumor_lineage: str) -> Iterator[tuple[Caller, CloneAssignment]]:
    """All that precedes the rules: without `tumor_lineage`, then with it."""
    options = Options()
    with open_counts(path, options.bin_microns) as raw:
        adata = build_sample(raw, SampleMetadata(path.stem), options)
    add_copy_number(adata, options)
    sample, copy_number = Sample(adata), CopyNumber.from_anndata(adata)
    callers = [Caller(sample, copy_number, options.seed, lineage) for lineage in (None, tumor_lineage)]
    subset, feature_columns = callers[0].subset, find_signature_columns(sample.genes, read_signatures(None))
    embedding = embed_cells(sample, copy_number, subset, feature_columns, create_training_config(options))
    for caller in callers:
        yield caller, caller.assign_clones(embedding.clusters[subset.rows])


def ablate_rules(inputs: RuleInputs) -> pd.DataFrame:
    """By rule, the differences from the full table's result in one run."""
    expected, rows = assign_calls(inputs), {}
    for removed in RULES:
        actual = assign_calls(inputs, [rule for rule in RULES if rule is not removed])
        rows[removed.code] = {
            "Calls": int((actual.call != expected.call).sum()),
            "Reasons": int((actual.reason.astype(str) != expected.reason.astype(str)).sum()),
            "Verdicts": int(actual.verdict != expected.verdict),
            "Explanations": int(actual.why != expected.why),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.assign(Runs=table.any(axis=1).astype(int))


def parse_tumor_lineage(text: str) -> tuple[str, str]:
    name, _, lineage = text.rpartition("=")
    if not name or lineage not in TUMOR_LINEAGES:
        raise argparse.ArgumentTypeError(f"expected NAME=LINEAGE with LINEAGE in {TUMOR_LINEAGES}, not {text!r}")
    return name, lineage


@limit_blas_threads()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", type=Path, nargs="+")
    parser.add_argument("--tumor-lineage", type=parse_tumor_lineage, nargs="+", default=[], metavar="NAME=LINEAGE")
    arguments = parser.parse_args()
    lineages = dict(arguments.tumor_lineage)
    if unknown_names := lineages.keys() - {path.stem for path in arguments.samples}:
        parser.error(f"--tumor-lineage names {min(unknown_names)}, which is not among the samples")
    tables, call_count = [], 0
    for path in track_progress(arguments.samples, "Samples"):
        for caller, assignment in assign_sample_clones(path, lineages.get(path.stem, DEFAULT_TUMOR_LINEAGE)):
            tables.append(ablate_rules(caller.build_rule_inputs(assignment)))
            call_count += len(caller.sample.cells)
    totals = pd.concat(tables).groupby(level=0, sort=False).sum()
    print(f"Changes without each rule, in {len(tables)} runs with {call_count:,} calls:\n")
    print(format_markdown(totals.rename_axis("Rule").reset_index()))


if __name__ == "__main__":
    main()
