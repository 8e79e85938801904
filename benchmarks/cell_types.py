"""Print the tables of docs/benchmarks.md on cell types and on signaling between dissociated cells.

    python benchmarks/cell_types.py DATA_DIR RESULTS_DIR [--peers PYTHON] [--parts types references signaling speed]

DATA_DIR has the files of cell_type_labels.py. RESULTS_DIR keeps each sample's calls for later runs. PYTHON is the
interpreter of an environment with singler, celltypist and liana.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from cell_type_labels import LABELS
from scipy import sparse
from simulate import format_markdown

import sctumor
from sctumor.io.results import open_results
from sctumor.io.signaling_pairs import load_pairs
from sctumor.pp.in_place import open_called_sample
from sctumor.reference.cell_states import load_cell_type_profiles
from sctumor.schema.cell_types import list_ancestors
from sctumor.tl.cell_types import add_cell_types

TYPE = "predicted_cell_type"
QIAN = [f"cells/Qian2020_OV{number}" for number in (11, 12, 14)]
PEER_FILES = ["cells/Wu2021_CID4465", *QIAN, "cells/Puram2017_stroma-immune", "clustering/pbmc_zheng_sorted"]
# (reference, its column), (query, its column)
TRANSFERS = [
    (("clustering/pancreas_baron", "cell_type"), ("clustering/pancreas_segerstolpe", "cell_type")),
    (("clustering/pancreas_segerstolpe", "cell_type"), ("clustering/pancreas_baron", "cell_type")),
    ((QIAN[0], "cell_type"), (QIAN[2], "cell_type")),
    (("cells/Wu2021_CID4465", "cell_type"), (QIAN[0], "cell_type")),
    (("clustering/pbmc_zheng_sorted", "sorted_population"), ("cells/10x_PBMC3k", "cell_type")),
    (("cells/spacexr_lymphoid-tissue", "cell_type"), ("cells/Puram2017_stroma-immune", "cell_type")),
]
NULL_COHORTS, NULL_PATIENTS = 40, 5
SPEED_CELLS = 10_000


def match_labels(predicted: pd.Series, truth: pd.Series, types: dict[str, str], by_name: bool = False) -> pd.Series:
    """Whether each prediction is one of its label's `types`, or a kind of one. `by_name` drops the added types."""
    accepted = {
        label: set(text.split(";")[0].split() if by_name else text.replace(";", " ").split())
        for label, text in types.items()
    }
    return pd.Series(
        [bool(accepted[label] & set(list_ancestors(name))) for name, label in zip(predicted, truth, strict=True)]
    )


def format_percent(is_right: pd.Series) -> str:
    return f"{100 * is_right.mean():.1f}"


class Benchmark:
    def __init__(self, data_directory: Path, results_directory: Path, peer_interpreter: Path | None) -> None:
        self.data_directory, self.results_directory = data_directory, results_directory
        self.peer_interpreter = peer_interpreter
        self.load_sample = cache(self._load_sample)

    def _load_sample(self, file: str) -> anndata.AnnData:
        """The called cells that passed QC, with the built-in types. The labels are added after the analysis."""
        source = anndata.read_h5ad(self.data_directory / f"{file}.h5ad")
        if not (directory := self.results_directory / Path(file).name).exists():
            sctumor.run(anndata.AnnData(source.X, source.obs[[]], source.var), sample=directory.name, outdir=directory)
        adata = sctumor.io.read_results(directory)
        adata.obs = adata.obs.drop(columns=source.obs.columns, errors="ignore")
        sctumor.tl.annotate_cell_types(adata)
        adata.obs = adata.obs.join(source.obs)
        adata.obs["is_normal"] = adata.obs.get("malignant", "normal") == "normal"
        return adata

    def run_peer(self, method: str, **inputs: anndata.AnnData | pd.DataFrame) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as directory:
            for name, value in inputs.items():
                if isinstance(value, pd.DataFrame):
                    value.to_csv(Path(directory, f"{name}.csv"), index=False)
                else:
                    stripped = anndata.AnnData(sparse.csr_matrix(value.X), value.obs.filter(["label"]), value.var[[]])
                    stripped.write_h5ad(Path(directory, f"{name}.h5ad"))
            script = Path(__file__).with_name("cell_type_peers.py")
            subprocess.run([str(self.peer_interpreter), script, method, directory], check=True, stdout=sys.stderr)
            return pd.read_csv(Path(directory, "result.tsv"), sep="\t")

    def measure_types(self) -> pd.DataFrame:
        levels = load_cell_type_profiles("human").levels
        obs = pd.DataFrame({"label": levels.columns}).rename(index=str)
        profiles = anndata.AnnData(levels.to_numpy().T, obs, pd.DataFrame(index=levels.index))
        rows, singler_labels = [], {}
        for (file, column), types in LABELS.items():
            adata = self.load_sample(file)
            cells = adata[adata.obs["is_normal"]]
            predicted, truth = cells.obs[TYPE], cells.obs[column]
            row = {"Sample": Path(file).name, "Column": column, "Labels": truth.nunique(), "Cells": len(truth)}
            row["sctumor"] = format_percent(match_labels(predicted, truth, types))
            row["By name only"] = format_percent(match_labels(predicted, truth, types, by_name=True))
            row["Called malignant"] = format_percent(predicted == "malignant")
            if self.peer_interpreter and file in PEER_FILES:
                if file not in singler_labels:
                    singler_labels[file] = self.run_peer("SingleR", query=cells, reference=profiles)["label"]
                row["SingleR"] = format_percent(match_labels(singler_labels[file], truth, types))
            rows.append(row)
        return pd.DataFrame(rows)

    def measure_references(self) -> pd.DataFrame:
        """A reference's label stands for its first type, unless the query has the same labels. Cells of a type that
        the reference lacks are not scored."""
        rows = []
        for source, target in TRANSFERS:
            reference, query = (self.load_sample(file).copy() for file, _ in (source, target))
            reference = reference[reference.obs["is_normal"]].copy()
            reference.obs["label"] = reference.obs[source[1]]
            sctumor.tl.annotate_cell_types(query, cell_type_reference=reference, cell_type_labels="label")
            predictions = {"sctumor": query.obs[TYPE].astype(str).to_numpy()}
            for method in ("SingleR", "CellTypist") if self.peer_interpreter else ():
                predictions[method] = self.run_peer(method, query=query, reference=reference)["label"].to_numpy()
            type_of = {label: text.replace(";", " ").split()[0] for label, text in LABELS[source].items()}
            types, truth = LABELS[target], query.obs[target[1]].astype(str).to_numpy()
            if LABELS[source] == types:
                types = type_of = {label: label for label in types}
            known = {name for label in reference.obs["label"].unique() for name in list_ancestors(type_of[label])}
            types = {label: text.replace(";", " ") for label, text in types.items()}
            is_scored = query.obs["is_normal"].to_numpy() & [
                bool(known & set(types.get(label, "").split())) for label in truth
            ]
            row = {"Reference": Path(source[0]).name, "Sample": Path(target[0]).name, "Cells": is_scored.sum()}
            for method, labels in predictions.items():
                predicted = pd.Series(labels[is_scored]).map(lambda label, names=type_of: names.get(label, label))
                row[method] = format_percent(match_labels(predicted, pd.Series(truth[is_scored]), types))
            rows.append(row)
        return pd.DataFrame(rows)

    def measure_signaling(self) -> pd.DataFrame:
        adata, results = self.load_sample(QIAN[0]).copy(), {}
        start = time.process_time()
        sctumor.tl.infer_signaling(adata)
        results["CPU seconds"] = f"{time.process_time() - start:.1f}"
        if self.peer_interpreter:
            cells = adata[(adata.obs["call"] != "uncertain") & ~adata.obs["doublet"].astype(bool)].copy()
            cells.obs["label"] = cells.obs[TYPE].cat.remove_unused_categories()
            table = adata.uns["sctumor"]["signaling"]["communication"]
            peer = self.run_peer(
                "LIANA", query=cells, pairs=load_pairs(None, "human", "secreted")[["ligand", "receptor"]]
            )
            signal_keys = ["source", "target", "ligand_complex", "receptor_complex"]
            both = table.merge(peer, left_on=["sender", "receiver", "ligand", "receptor"], right_on=signal_keys)
            is_same = np.isclose(both["score"], both["lr_gmeans"], rtol=1e-3)
            results |= {
                "Signals: sctumor, LIANA, both": f"{len(table)}, {len(peer)}, {len(both)}",
                "Same score, %": format_percent(pd.Series(is_same)),
                "Same side of p = 0.05, %": format_percent((both["p"] <= 0.05) == (both["gmean_pvals"] <= 0.05)),
                "LIANA's CPU seconds": f"{peer['seconds'][0]:.1f}",
            }
        return pd.Series(results | self._measure_signaling_null()).rename_axis("Measure").reset_index(name="Value")

    def _measure_signaling_null(self) -> dict[str, str]:
        """Cohorts of real cells with shuffled types, among them malignant cells and normal epithelium."""
        cohort = sctumor.tl.integrate_samples({Path(file).name: self.load_sample(file) for file in QIAN})
        state, rng, rows = cohort.uns["sctumor"], np.random.default_rng(0), []
        names = [f"P{index}" for index in range(NULL_PATIENTS)]
        cohort.obs["sample"] = pd.Categorical(np.array(names)[np.arange(cohort.n_obs) * len(names) // cohort.n_obs])
        cohort.varm[sctumor.schema.keys.MEASURED] = np.ones((cohort.n_vars, len(names)), bool)
        state[sctumor.schema.keys.COHORT_SAMPLES] = pd.DataFrame({"patient": names, "organism": "human"}, names)
        for _ in range(NULL_COHORTS):
            types = ["malignant", "epithelial", "macrophage", "fibroblast", "cd8_t"]
            cohort.obs[TYPE] = rng.choice(types, cohort.n_obs, p=[0.4, 0.1, 0.25, 0.2, 0.05])
            sctumor.tl.infer_signaling(cohort, permutations=99)
            tables = cohort.uns["sctumor"]["signaling"]
            rows.append(
                {f"{name}: p <= 0.05": (table["p"].dropna() <= 0.05).mean() for name, table in tables.items()}
                | {f"{name}: any FDR <= 0.05": (table["fdr"] <= 0.05).any() for name, table in tables.items()}
            )
        return {f"Null, {name}, %": format_percent(values) for name, values in pd.DataFrame(rows).items()}

    def measure_speed(self) -> pd.DataFrame:
        """The step as `sctumor run` pays it: from counts on disk, with the reference's loading."""
        adata = self.load_sample(QIAN[0])
        with tempfile.TemporaryDirectory() as directory, open_called_sample(adata) as sample:
            sctumor.io.write_results(adata, directory)
            path = next(Path(directory).glob("*.h5ad"))
            stored = anndata.read_h5ad(path)
            stored[np.arange(SPEED_CELLS) % sample.adata.n_obs].copy().write_h5ad(path)
            seconds = []
            for _ in range(3):
                load_cell_type_profiles.cache_clear()
                with open_results(Path(directory)) as results:
                    start = time.process_time()
                    add_cell_types(results.adata, 0)
                    seconds.append(time.process_time() - start)
        genes = int(adata.obs["n_genes"].mean())
        return pd.DataFrame({"Cells": [SPEED_CELLS], "Genes a cell": genes, "CPU seconds": f"{np.median(seconds):.2f}"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("results_directory", type=Path)
    parser.add_argument("--peers", type=Path)
    parts = ["types", "references", "signaling", "speed"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.data_directory, arguments.results_directory, arguments.peers)
    for part in arguments.parts:
        print(format_markdown(getattr(benchmark, f"measure_{part}")()), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
