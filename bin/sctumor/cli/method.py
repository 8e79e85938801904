"""`sctumor method`. It runs inside each method's environment, which may have Python 3.11 and no click."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from sctumor.benchmark.catalog import Job, list_methods, run_method
from sctumor.schema.options import Options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("method", choices=[name for name, method in list_methods().items() if method.r_script is None])
    parser.add_argument("input", type=Path, metavar="DIR", help="The directory that `sctumor export` wrote.")
    parser.add_argument("output", type=Path, metavar="FILE", help="A table of cell and label.")
    parser.add_argument("--training", type=Path, nargs="*", default=[], metavar="FILE", help="Other samples' labels.")
    parser.add_argument("--model", type=Path, help="The tool's trained model.")
    parser.add_argument("--code", type=Path, help="The tool's source directory, where it is not a package.")
    parser.add_argument("--seed", type=int, default=Options.seed, help="Seed of every random choice.")


def main(arguments: Namespace) -> None:
    job = Job(
        counts=arguments.input / "counts.h5ad",
        training=sorted(arguments.training),
        model=arguments.model,
        code=arguments.code,
        threads=int(os.environ.get("OMP_NUM_THREADS", "1")),
        seed=arguments.seed,
    )
    run_method(arguments.method, job, arguments.output)
