"""The methods: each is one file in methods/, with an `ABOUT` and a `predict`.

This module and those files are imported inside each tool's own environment, which may have Python 3.11. At module
level they import only the standard library.
"""

from __future__ import annotations

import importlib
import pkgutil
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from sctumor.runtime.faults import INTERNAL_ERROR, classify_error
from sctumor.schema.errors import InputError

if TYPE_CHECKING:
    import anndata


@dataclass(frozen=True)
class Method:
    title: str
    licence: str = "MIT"
    outside: bool = False  # runs in an environment or container of its own
    packaged: bool = True  # if False, it is in no package registry, and runs only from the user's installation
    trains: bool = False  # without the user's model, it is trained on the cohort's other labeled samples
    r_script: str | None = None  # in bin/, instead of `predict`; it reads Matrix Market


@dataclass(frozen=True)
class Job:
    counts: Path  # an h5ad: counts by gene symbol, obs["lineage"], uns["organism"], uns["units"]; no labels
    training: list[Path]  # other patients' samples, with obs["label"] of Tumor or Normal
    model: Path | None
    code: Path | None
    threads: int
    seed: int

    def read_counts(self) -> anndata.AnnData:
        import anndata

        return anndata.read_h5ad(self.counts)

    def read_training(self) -> anndata.AnnData:
        """The training cells on the genes shared with the sample. A file that lacks half of those is excluded."""
        import anndata

        genes = anndata.read_h5ad(self.counts, backed="r").var_names
        samples = [anndata.read_h5ad(path) for path in self.training]
        included: list[anndata.AnnData] = []
        for sample in sorted(samples, key=lambda sample: -genes.isin(sample.var_names).sum()):
            shared_genes = genes[genes.isin(sample.var_names)]
            if not included or 2 * len(shared_genes) >= len(genes):
                included.append(sample)
                genes = shared_genes
        if not included or len({label for sample in included for label in sample.obs["label"]}) < 2:
            raise InputError("It needs a model, or malignant and normal labels in the samples of other patients.")
        return anndata.concat([sample[:, genes] for sample in included], index_unique="_")


def load_method(name: str) -> ModuleType:
    return importlib.import_module(f"sctumor.benchmark.methods.{name}")


def list_methods() -> dict[str, Method]:
    """sctumor first, then the other internal methods, then outside ones."""
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("methods"))])]
    methods = {name: load_method(name).ABOUT for name in names}
    return dict(sorted(methods.items(), key=lambda item: (item[0] != "sctumor", item[1].outside, item[0])))


def run_method(name: str, job: Job, output_path: Path) -> None:
    """Write the method's label for each cell. An outside tool's crash is a benchmark result, so it is an InputError."""
    module = load_method(name)
    try:
        labels = module.predict(job)
    except Exception as error:
        if not module.ABOUT.outside or classify_error(error).exit_status != INTERNAL_ERROR:
            raise
        traceback.print_exc()
        raise InputError(f"{type(error).__name__}: {error}") from None
    labels.rename("label").rename_axis("barcode").to_csv(output_path, sep="\t")
