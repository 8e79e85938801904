"""Every option, once. The command line, the Nextflow schema and the docs are made from this class."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from sctumor.schema.errors import InputError


def _declare_option(default: Any, kind: type, steps: str, help_text: str, **constraints: Any) -> Any:
    return field(default=default, metadata={"kind": kind, "steps": steps.split(), "help": help_text, **constraints})


def _find_value_problem(value: Any, constraints: Mapping[str, Any]) -> str | None:
    """The value and the constraint that it violates, or None."""
    if "choices" in constraints:
        return None if value in constraints["choices"] else f"'{value}'; use one of {', '.join(constraints['choices'])}"
    if constraints["kind"] is str:
        return None
    is_integer = constraints["kind"] is int
    if not isinstance(value, Integral if is_integer else Real):
        return f"{value!r}; it must be a{' whole' * is_integer} number"
    if constraints["minimum"] <= value <= constraints.get("maximum", math.inf):
        return None
    upper_limit = f" and at most {constraints['maximum']}" if "maximum" in constraints else ""
    return f"{value}; it must be at least {constraints['minimum']}{upper_limit}"


@dataclass(frozen=True)
class Options:
    seed: int = _declare_option(
        0,
        int,
        "qc normals profiles cna call explain export method spatial integrate pretrain subpopulations survival",
        "Seed of every random choice.",
        minimum=0,
        maximum=2**31 - 1,
    )
    min_genes: int | None = _declare_option(
        None, int, "qc", "Filter cells with fewer detected genes. Default: found for each sample.", minimum=1
    )
    min_counts: float | None = _declare_option(
        None, float, "qc", "Filter cells with fewer counts. Default: found for each sample.", minimum=0
    )
    max_mito_percent: float | None = _declare_option(
        None,
        float,
        "qc",
        "Filter cells with a higher mitochondrial share. Default: found for each sample, and applied only to cells "
        "with few genes.",
        minimum=0,
        maximum=100,
    )
    bin_microns: int = _declare_option(
        64, int, "qc", "Visium HD: the side of the bins to analyze, a multiple of the slide's.", minimum=2, maximum=999
    )
    cna_engine: str = _declare_option(
        "sctumor", str, "cna", "What infers each cell's copy number.", choices=("sctumor", "infercnvpy")
    )
    max_epochs: int = _declare_option(
        1000, int, "call explain", "Stop training here if the loss has not converged.", minimum=1
    )
    device: str = _declare_option(
        "auto",
        str,
        "call explain",
        "Where to train; auto takes a GPU if there is one.",
        choices=("auto", "cpu", "cuda"),
    )
    cell_type_labels: str = _declare_option(
        "cell_type", str, "profiles", "With --cell_type_reference: the column with its labels."
    )
    null_draws: int = _declare_option(
        20, int, "explain", "With --explain: random removals for each gene group.", minimum=2
    )
    benchmark_minutes: float = _declare_option(
        240.0,
        float,
        "measure",
        "With --benchmark: one method's time limit on one sample.",
        minimum=0.001,
        maximum=10_000,
    )
    signaling_microns: float = _declare_option(
        500.0, float, "spatial signals", "Slides: the farthest that a signal reaches.", minimum=1, maximum=100_000
    )
    signaling_kinds: str = _declare_option(
        "secreted",
        str,
        "spatial signals integrate",
        "Which of CellChatDB's pairs to use; all adds contact and matrix pairs.",
        choices=("secreted", "all"),
    )
    permutations: int = _declare_option(
        500, int, "spatial integrate", "Permutations behind each p of signaling.", minimum=19, maximum=100_000
    )
    reference_condition: str | None = _declare_option(
        None, str, "integrate", "The condition that the others are compared with. Default: the sheet's first."
    )
    resolution: float = _declare_option(
        1.0, float, "subpopulations", "Leiden's resolution; higher gives more subpopulations.", minimum=0.01, maximum=20
    )
    subpopulation_batch: str = _declare_option(
        "patient",
        str,
        "subpopulations",
        "What the embedding is corrected for, so that a subpopulation can span patients. With none, they follow "
        "patients.",
        choices=("patient", "sample", "none"),
    )
    survival_groups: str = _declare_option(
        "subpopulation",
        str,
        "extract",
        "The groups to rank: subpopulation, clone, a cell annotation of yours, or a .gmt file of marker sets.",
    )
    survival_queries: str | None = _declare_option(
        None, str, "survival", "Removals to score beside each single group's, such as 'T - (S1 + S2); T - (S2 + S3)'."
    )
    algebra: str = _declare_option(
        "subtract",
        str,
        "survival",
        "How a group is removed: its vector is subtracted, as in the paper, or the tumor is rebuilt without it.",
        choices=("subtract", "rebuild"),
    )
    survival_time: str | None = _declare_option(
        None, str, "cohort", "The clinical column with follow-up time. Default: named like the event's."
    )
    survival_event: str | None = _declare_option(
        None,
        str,
        "cohort",
        "The clinical column that says who had the event. Default: named like the time's, or death.",
    )
    survival_time_unit: str | None = _declare_option(
        None,
        str,
        "cohort",
        "Default: found from the column's name, or its values.",
        choices=("days", "months", "years"),
    )
    survival_covariates: str | None = _declare_option(
        None, str, "cohort", "Clinical columns to validate against, separated by commas."
    )

    def __post_init__(self) -> None:
        problems = []
        for option in fields(self):
            value = getattr(self, option.name)
            if value is None and option.default is None:
                continue
            if problem := _find_value_problem(value, option.metadata):
                problems.append(f"{option.name} is {problem}.")
            else:
                object.__setattr__(self, option.name, option.metadata["kind"](value))  # NumPy's numbers are not JSON
        if problems:
            raise InputError("\n".join(problems))

    def get_step_options(self, step: str) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in list_step_options(step)}


def list_step_options(*steps: str) -> list[Field[Any]]:
    return [option for option in fields(Options) if set(steps) & set(option.metadata["steps"])]
