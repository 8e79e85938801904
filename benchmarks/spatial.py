"""Slides: tumor calls, composition, the transport solver against commot, scale, and the preference test's null.

python benchmarks/spatial.py DATA_DIR [PART ...] [--commot PYTHON]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from mixtures import create_hexagonal_grid, simulate_smooth_fields, simulate_spots
from scipy.optimize import nnls
from simulate import format_markdown, score_against_truth
from speed import measure_command

import sctumor
from sctumor.algorithms.spatial.communication import Flows, sum_flows_by_spot
from sctumor.algorithms.spatial.deconvolution import deconvolve_counts
from sctumor.algorithms.spatial.preference import compute_sender_preference
from sctumor.algorithms.spatial.signals import Signals, measure_signals
from sctumor.algorithms.spatial.transport import Transport
from sctumor.io.results import open_results
from sctumor.io.signaling_pairs import load_pairs
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema.options import Options
from sctumor.schema.spatial import SpatialSummary
from sctumor.schema.types import Floats, Ints

ROOT = Path(__file__).parents[1]
EXECUTABLE = ROOT / "bin/sctumor-cli"
LABELLED = ("her2st_A1", "her2st_B1", "her2st_D1", "her2st_G2", "moncada_pdacA_st")
REFERENCES = ("Wu2021_CID4465", "Qian2020_OV11", "10x_PBMC3k")


def benchmark_calls(data_directory: Path, scratch_directory: Path, _: Path) -> pd.DataFrame:
    rows = []
    for name in LABELLED:
        slide = anndata.read_h5ad(data_directory / f"spatial/{name}.h5ad")
        scores = pd.DataFrame(
            score_against_truth(slide.obs["malignant"], sctumor.run(slide, seed=seed).cells["call"])
            for seed in range(3)
        )
        rows.append({"slide": name, **scores.iloc[0], "f1, worst of 3 seeds": scores["f1"].min()})
    table = pd.DataFrame(rows)
    return pd.concat([table, pd.DataFrame([{"slide": "mean", **table.mean(numeric_only=True)}])])


def benchmark_composition(data_directory: Path, scratch_directory: Path, _: Path) -> pd.DataFrame:
    rows = []
    for name in REFERENCES:
        rng, cells = np.random.default_rng(0), anndata.read_h5ad(data_directory / f"cells/{name}.h5ad")
        cells = cells[cells.obs.groupby("cell_type", observed=True)["cell_type"].transform("size") >= 40]
        type_codes, is_held_out = pd.factorize(cells.obs["cell_type"])[0], rng.random(cells.n_obs) < 0.5
        fractions = rng.dirichlet(np.full(type_codes.max() + 1, 0.4), 5000)
        spots, truth = simulate_spots(cells[is_held_out], type_codes[is_held_out], fractions, 3000, 0.7, rng)
        reference_cells = cells[~is_held_out].X.multiply(1 / cells[~is_held_out].X.sum(axis=1)).tocsr()
        profiles = np.array(
            [
                np.asarray(reference_cells[type_codes[~is_held_out] == code].mean(axis=0))[0]
                for code in range(type_codes.max() + 1)
            ]
        )
        start = time.perf_counter()
        weights = deconvolve_counts(spots, np.arange(spots.shape[1]), profiles).weights
        row = {"cells": name, "types": len(profiles), "seconds": time.perf_counter() - start}
        # Weighted least squares, as is usual: each gene is divided by its Poisson SD.
        weight = 1 / np.sqrt(profiles.mean(axis=0) + 1e-5)
        q, r = np.linalg.qr((profiles * weight).T)
        nnls_weights = np.array([nnls(r, target)[0] for target in spots @ (q * weight[:, None])])
        for method, estimate in (
            ("sctumor", weights),
            ("NNLS", nnls_weights / nnls_weights.sum(axis=1, keepdims=True)),
        ):
            row[f"{method} RMSE"] = np.sqrt(np.mean((estimate - truth) ** 2))
            row[f"{method} r"] = np.corrcoef(estimate.ravel(), truth.ravel())[0, 1]
        rows.append(row)
    return pd.DataFrame(rows)


def _call_slide(data_directory: Path, name: str, scratch_directory: Path) -> Path:
    if not (scratch_directory / name).exists():
        sctumor.run(data_directory / f"spatial/{name}.h5ad", outdir=scratch_directory / name)
    return scratch_directory / name


def _read_signals(directory: Path) -> tuple[Signals, Floats]:
    """The signals with the default options, and each spot's total counts."""
    with open_results(directory) as slide:
        pairs = load_pairs(None, slide.summary.organism, Options.signaling_kinds)
        return measure_signals(slide, pairs, Options.signaling_microns), slide.totals


def _solve_transport(signals: Signals) -> Flows:
    transport = Transport(signals.kernel, signals.ligands, signals.receptors, signals.ligand_of, signals.receptor_of)
    return transport.compute_flows


def benchmark_transport(data_directory: Path, scratch_directory: Path, commot_python: Path) -> pd.DataFrame:
    rows = []
    for name in ("her2st_D1", "moncada_pdacA_st"):
        directory = _call_slide(data_directory, name, scratch_directory)
        signals_path, flows_path = scratch_directory / "signals.npz", scratch_directory / "flows.npy"
        subprocess.run([sys.executable, EXECUTABLE, "signals", directory, "--output", signals_path], check=True)
        command = [commot_python, EXECUTABLE, "commot", signals_path, "--output", flows_path]
        commot_seconds = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-2])
        expected, start = np.load(flows_path), time.perf_counter()
        actual = _solve_transport(_read_signals(directory)[0])(slice(None))
        seconds = time.perf_counter() - start
        error = np.linalg.norm(actual - expected, axis=0) / np.maximum(np.linalg.norm(expected, axis=0), 1e-12)
        rows.append(
            {
                "slide": name,
                "pairs": len(error),
                "commot s": commot_seconds,
                "sctumor s": seconds,
                "times as fast": commot_seconds / seconds,
            }
            | {"median error %": 100 * np.median(error), "worst error %": 100 * error.max()}
        )
    return pd.DataFrame(rows)


def benchmark_scale(data_directory: Path, scratch_directory: Path, _: Path) -> pd.DataFrame:
    """The Visium crop, tiled and thinned independently for each copy, with its 300 most widely expressed pairs."""
    crop, rows = anndata.read_h5ad(data_directory / "spatial/visium_breast_ffpe_crop.h5ad"), []
    signals, _totals = _read_signals(_call_slide(data_directory, "visium_breast_ffpe_crop", scratch_directory))
    spots = np.minimum(
        (signals.ligands > 0).sum(axis=0)[signals.ligand_of], (signals.receptors > 0).sum(axis=0)[signals.receptor_of]
    )
    pairs_path, input_path = scratch_directory / "pairs.csv", scratch_directory / "tiled.h5ad"
    slide_directory, output_directory = scratch_directory / "tiled", scratch_directory / "spatial"
    signals.pairs.iloc[np.argsort(-spots, kind="stable")[:300]].to_csv(pairs_path)
    offsets = crop.obsm["spatial"] - crop.obsm["spatial"].min(axis=0)
    for spot_count in (1250, 5000, 10_000):
        rng, grid = np.random.default_rng(spot_count), create_hexagonal_grid(spot_count)
        source = np.linalg.norm((grid % offsets.max(axis=0))[:, None] - offsets, axis=2).argmin(axis=1)
        counts = crop.X[source]
        counts.data = rng.binomial(counts.data, 0.85).astype(np.int32)
        anndata.AnnData(counts, var=crop.var[[]], obsm={"spatial": grid}).write_h5ad(input_path)
        run = measure_command(["sctumor", "run", input_path, "--outdir", slide_directory])
        command = ["sctumor", "spatial", slide_directory, "--pairs", pairs_path, "--outdir", output_directory]
        cost = measure_command(command)
        pairs = SpatialSummary.parse_json((output_directory / "summary.json").read_bytes()).signaling.pairs
        rows.append({"spots": spot_count, "pairs": pairs, "run s": run[0], "spatial s": cost[0], "spatial GB": cost[1]})
    return pd.DataFrame(rows)


def _test_preference(signals: Signals, depth: Floats, flows: Flows, types: Ints, pair_count: int) -> pd.DataFrame:
    """`types`: 0 for a sender, 1 for tumor and 2 for normal epithelium."""
    spots = np.flatnonzero(types > 0)
    received = sum_flows_by_spot(signals.kernel, flows, pair_count, types, spots).from_type[:, 0]
    proximity = (signals.kernel.matrix @ (types == 0))[spots]
    return compute_sender_preference(received, proximity, types[spots] == 1, depth[spots], signals.positions[spots])


def benchmark_preference(data_directory: Path, scratch_directory: Path, _: Path) -> pd.DataFrame:
    """Real expression under simulated maps of senders, tumor and normal epithelium, which is the null hypothesis;
    then with one pair's receptor scaled down in the normal spots.
    """
    rows = []
    for name in ("her2st_D1", "her2st_G2", "visium_breast_ffpe_crop"):
        rng = np.random.default_rng(0)
        signals, depth = _read_signals(_call_slide(data_directory, name, scratch_directory))
        flows, positions = _solve_transport(signals), signals.positions
        for length in (300, 800):
            null, naive, detections = [], [], {0: [], 0.2: []}
            for _ in range(40):
                fields = simulate_smooth_fields(positions, 2, length, rng)
                tumor = fields[:, 1] > np.quantile(fields[:, 1], rng.uniform(0.2, 0.8))
                types = np.where(fields[:, 0] + rng.normal(size=len(tumor)) > 0.6, 0, np.where(tumor, 1, 2))
                if (table := _test_preference(signals, depth, flows, types, len(signals.pairs))).empty:
                    continue
                table = table.dropna()
                null.append(table["p"])
                naive.append(table["correlation"].abs() * np.sqrt(table["tumor_spots"] + table["normal_spots"]) > 1.96)
                common = np.flatnonzero((signals.receptors > 0).mean(axis=0)[signals.receptor_of] > 0.5)
                for factor, hits in detections.items():
                    pair, scale_factors = rng.choice(common), np.where(types == 2, factor, 1)[:, None]
                    ligand, receptor = (
                        signals.ligands[:, [signals.ligand_of[pair]]],
                        signals.receptors[:, [signals.receptor_of[pair]]],
                    )
                    transport = Transport(signals.kernel, ligand, receptor * scale_factors, *np.zeros((2, 1), int))
                    result = _test_preference(signals, depth, transport.compute_flows, types, 1).iloc[0]
                    hits.append(result["p"] < 0.05 and result["correlation"] > 0)
            p = pd.concat(null)
            rates = {f"p < {level}": (p < level).mean() for level in (0.05, 0.01, 0.001)}
            rows.append(
                {"slide": name, "patch µm": length, "tests": len(p), **rates}
                | {"p < 0.05 if spots were independent": pd.concat(naive).mean()}
                | {f"found, receptor x {factor}": np.mean(hits) for factor, hits in detections.items()}
            )
    return pd.DataFrame(rows)


PARTS = {
    "calls": benchmark_calls,
    "composition": benchmark_composition,
    "transport": benchmark_transport,
    "scale": benchmark_scale,
    "preference": benchmark_preference,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--commot", type=Path, default=ROOT / ".tools/envs/commot/bin/python")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, limit_blas_threads():
        for part in arguments.parts:
            print(
                f"\n{part}\n",
                format_markdown(PARTS[part](arguments.data, Path(directory), arguments.commot)),
                sep="\n",
                flush=True,
            )
