"""The commands. Each is the module of the same name in this package, which defines a click `command`."""

from dataclasses import dataclass
from pathlib import Path

SECTIONS = {
    "Commands": {
        "run": "Find the malignant cells of one sample or slide.",
        "check": "List every problem in a sample sheet.",
        "integrate": "Analyze single-cell samples together.",
        "spatial": "Infer a slide's composition and signaling.",
        "subpopulations": "Embed and cluster malignant cells with SCellBOW.",
        "survival": "Rank groups of malignant cells by survival risk.",
        "explain": "Find the genes that the embedding and the calls depend on.",
    },
    "Single steps, as the pipeline runs them": {
        "software": "Check that optional packages are installed.",
        "split": "Split a merged object into its samples.",
        "qc": "Filter, cluster and type one sample's cells.",
        "normals": "Write the profiles of a sample's normal cells.",
        "profiles": "Write the cell type profiles of a labeled reference.",
        "cna": "Infer each cell's copy number.",
        "pileup": "Count alleles by cell in a BAM.",
        "call": "Call malignant cells and write the sample's results.",
        "report": "Write the cohort tables and the report's content.",
        "methods": "Benchmark: list the methods that would run.",
        "export": "Benchmark: write a sample's input and labels.",
        "method": "Benchmark: run one method on one sample.",
        "score": "Benchmark: score and compare the methods.",
        "signals": "Spatial: write a slide's input for the commot package.",
        "commot": "Spatial: infer signaling with the commot package.",
        "conditions": "Spatial: compare signaling between conditions.",
        "extract": "Survival: write a sample's malignant cells.",
        "pretrain": "Survival: train a SCellBOW model on a source data set.",
        "cohort": "Survival: match bulk expression with outcomes.",
    },
}
SUMMARIES = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
# These run in environments without click, so they define argparse's `add_arguments(parser)` and `main(arguments)`.
ARGPARSE_COMMANDS = ("method", "commot")


@dataclass
class Invocation:
    """What `main` needs from the parsed arguments after a command has raised."""

    failure_file: Path | None = None
