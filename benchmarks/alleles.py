"""Measure the allele evidence on public allele counts, and on counts simulated over real expression.

    python benchmarks/alleles.py public DATA      ATC2's 5q, the four healthy donors, and tumors without expression
    python benchmarks/alleles.py simulated DATA   clones with LOH and no change in expression, and healthy samples
    python benchmarks/alleles.py speed DATA --scratch DIR [--cells 1000 10000]
    python benchmarks/alleles.py pileup DATA --scratch DIR

DATA has cells/ and alleles/.
"""

import argparse
import resource
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse, special
from simulate import call_unlabelled, format_markdown, score_against_truth, simulate_normal_cells
from simulate_alleles import Clone, Noise, build_numbat_table, simulate_alleles, write_allele_bam
from speed import measure_command

import sctumor
from sctumor.algorithms.alleles.analysis import AlleleAnalysis
from sctumor.algorithms.alleles.observations import Observations
from sctumor.algorithms.calling.observation.cells import compute_posterior, fit_priors
from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.io.alleles.matching import select_cell_alleles
from sctumor.io.alleles.vcf import write_vcf_sites
from sctumor.reference.genome import DATA_DIRECTORY
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.types import Bools

type Row = dict[str, object]

ARMS = pd.read_csv(DATA_DIRECTORY / "arms_human.tsv", sep="\t", dtype={"chromosome": str})
ARMS = ARMS.set_index(ARMS["chromosome"] + ARMS["arm"]).sort_values(
    "chromosome", key=lambda name: name.str.zfill(2), kind="stable"
)
LARGE_ARMS = ["1p", "1q", "2q", "3p", "5q", "6p", "7q", "9q", "11q", "12q", "14q", "17q"]
RANDOM_GROUP_SIZES = (10, 20, 50, 100)
# The sample, the clone's fraction of its cells, its arms with LOH, and the coverage of a site.
SIMULATIONS = [
    ("10x_PBMC3k", 0.3, 3, 0.1),
    ("10x_PBMC3k", 0.3, 1, 0.1),
    ("10x_PBMC3k", 0.05, 3, 0.1),
    ("10x_PBMC3k", 0.9, 3, 0.1),
    ("Qian2020_OV11", 0.3, 3, 0.1),
    ("Qian2020_OV11", 0.3, 1, 0.1),
    ("Qian2020_OV11", 0.3, 3, 0.03),
]


def analyze_alleles(counts: AlleleCounts, selected: Bools | None = None) -> AlleleAnalysis:
    """Of the `selected` cells, as if there were no others."""
    if selected is not None:
        counts = select_cell_alleles(counts, counts.barcodes[selected], counts.barcodes)
    return AlleleAnalysis(Observations.from_counts(counts, "human"), np.arange(len(counts.barcodes)), 5)


def list_loh_arms(analysis: AlleleAnalysis, members: Bools | None = None) -> str:
    members = np.ones(analysis.observations.codes.shape[0], bool) if members is None else members
    return " ".join(ARMS.index[analysis.measure_regions(members, ARMS)["loh"]]) or "none"


def describe_search(name: str, analysis: AlleleAnalysis) -> Row:
    """Random groups stand for expression clusters."""
    rng, cell_count = np.random.default_rng(0), analysis.observations.codes.shape[0]
    groups = [rng.permutation(cell_count) < size for size in RANDOM_GROUP_SIZES for _ in range(10)]
    factors = [analysis.test.compute_log_bayes_factor(analysis.measure_group(group).log_ratios) for group in groups]
    found = analysis.find_groups()
    clones = [members for members, _, factor in found if factor >= Thresholds.clone_log_bayes_factor]
    return {
        "Cells": f"{name} ({cell_count})",
        "Mixed genotypes": analysis.has_mixed_genotypes,
        "Groups found": ", ".join(str(members.sum()) for members in clones) or "none",
        "Highest log10 Bayes factor": f"{max(*factors, *(factor for *_, factor in found)):.1f}",
        "LOH of the largest, or of all cells": list_loh_arms(analysis, max(clones, key=np.sum, default=None)),
    }


def read_signals_counts(path: Path) -> AlleleCounts:
    table = pd.read_csv(path, sep="\t", dtype={"chr": str})
    cell, barcodes = pd.factorize(table["cell_id"])
    site, sites = pd.MultiIndex.from_frame(table[["chr", "position"]]).factorize()
    matrices = (
        sparse.csr_array((each, (cell, site))) for each in (table["allele1"], table["allele0"] + table["allele1"])
    )
    return AlleleCounts(barcodes, sites.to_frame(index=False, name=["chromosome", "position"]), *matrices)


def read_honeybadger_counts(directory: Path) -> AlleleCounts:
    alternative, depth = (
        pd.read_csv(directory / f"{name}_counts.tsv.gz", sep="\t", index_col=0) for name in ("alt", "total")
    )
    sites = pd.DataFrame(depth.index.str.split(":").tolist(), columns=["chromosome", "position"])
    matrices = (sparse.csr_array(table.to_numpy().T) for table in (alternative, depth))
    return AlleleCounts(depth.columns, sites.astype({"position": int}), *matrices)


def measure_atc2(data: Path) -> list[Row]:
    """From alleles alone, with the group that the search finds, and then with the whole caller."""
    adata = anndata.read_h5ad(data / "cells/Gao2021_ATC2.h5ad")
    counts = sctumor.io.read_alleles(data / "alleles/numbat_ATC2/allele_counts_chr5.tsv.gz")
    counts = select_cell_alleles(counts, adata.obs_names, adata.obs_names)
    is_tumor, is_t_cell = ((adata.obs["malignant"] == label).to_numpy() for label in ("malignant", "normal"))
    analysis = analyze_alleles(counts)
    members = max(analysis.find_groups(), key=lambda group: group[2])[0]
    log_ratios = analysis.fit_haplotype_models([members])[0].compute_log_ratios(analysis.observations.codes, members)
    result = call_unlabelled(adata, alleles=counts)
    clusters, log_likelihoods = pd.factorize(result.cells["expression_cluster"])[0], np.c_[0 * log_ratios, log_ratios]
    priors = fit_priors(log_likelihoods, clusters, np.zeros(clusters.max() + 1, bool))[clusters]
    calls = {
        "Each cell's alleles alone": log_ratios >= special.logit(Thresholds.malignant_probability),
        "Alleles, with each cluster's prior": compute_posterior(log_likelihoods, priors)[:, 1]
        >= Thresholds.malignant_probability,
        "The caller, with copy number too": (result.cells["call"] == "malignant").to_numpy(),
    }
    tumor_only = analyze_alleles(counts, is_tumor)
    print(f"LOH of the tumor: {list_loh_arms(analysis, is_tumor)}; without other cells: {list_loh_arms(tumor_only)}\n")
    return [
        {"ATC2": name, f"Of {is_tumor.sum()} tumor cells": int(called[is_tumor].sum())}
        | {f"Of {is_t_cell.sum()} T cells": int(called[is_t_cell].sum())}
        for name, called in calls.items()
    ]


def measure_public(arguments: argparse.Namespace) -> list[Row]:
    print(format_markdown(pd.DataFrame(measure_atc2(arguments.data))), "\n")
    directory = arguments.data / "alleles"
    pool = sctumor.io.read_alleles(directory / "cellsnp_pooled_donors")
    analyses = {f"Donor {number}": analyze_alleles(pool, pool.barcodes.str.endswith(f"-{number}")) for number in "1234"}
    analyses["Donors 1 and 2"] = analyze_alleles(pool, pool.barcodes.str.endswith(("-1", "-2")))
    analyses["Four donors"] = analyze_alleles(pool)
    lines = read_signals_counts(directory / "signals_OV2295/haplotype_counts.tsv.gz")
    analyses["Glioblastoma MGH31, Smart-seq"] = analyze_alleles(
        read_honeybadger_counts(directory / "honeybadger_MGH31")
    )
    analyses["Ovarian cancer line SA1090"] = analyze_alleles(lines, lines.barcodes.str.contains("SA1090"))
    return [describe_search(name, analysis) for name, analysis in analyses.items()]


def read_normal_cells(data: Path, name: str) -> anndata.AnnData:
    adata = anndata.read_h5ad(data / f"cells/{name}.h5ad")
    return adata[adata.obs["malignant"] == "normal"].copy()


def measure_simulated(arguments: argparse.Namespace) -> list[Row]:
    """The clone is random cells of every type, so expression says nothing of it."""
    rows = []
    for name, fraction, arm_count, coverage in SIMULATIONS:
        adata, scores = read_normal_cells(arguments.data, name), []
        sctumor.tl.infer_copy_number(adata)
        for draw in range(arguments.draws):
            rng = np.random.default_rng(draw)
            clone = Clone(rng.random(adata.n_obs) < fraction, rng.choice(LARGE_ARMS, arm_count, replace=False))
            counts = simulate_alleles(adata, [clone], rng, replace(Noise(), coverage=coverage))
            sctumor.tl.call_malignant_cells(adata, alleles=counts)
            truth = pd.Series(np.where(clone.members, "malignant", "normal"))
            scores.append(score_against_truth(truth, adata.obs["call"])["f1"])
        row = {"Sample": name, "Clone": f"{fraction:.0%}", "Arms": arm_count, "Coverage": str(coverage)}
        rows.append(row | {"Mean F1": float(np.mean(scores)), "Lowest F1": min(scores)})
    return rows


def get_child_cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_speed(arguments: argparse.Namespace) -> list[Row]:
    """Whole processes. The alleles are a compressed table in Numbat's format, with a clone in 30% of the cells."""
    source, rows = read_normal_cells(arguments.data, "Qian2020_OV11"), []
    counts_path, table_path, output_directory = (arguments.scratch / name for name in ("a.h5ad", "a.tsv.gz", "out"))
    for cell_count in arguments.cells:
        rng = np.random.default_rng(0)
        adata = simulate_normal_cells(source, cell_count, rng)
        counts = simulate_alleles(adata, [Clone(rng.random(cell_count) < 0.3, LARGE_ARMS[:3])], rng, Noise())
        adata.write_h5ad(counts_path)
        build_numbat_table(counts).to_csv(
            table_path, sep="\t", index=False, compression={"method": "gzip", "compresslevel": 1}
        )
        command = [sys.executable, Path(sctumor.__file__).parents[1] / "sctumor-cli", "run", counts_path]
        row: Row = {"Cells": f"{cell_count:,}", "Rows of alleles": f"{counts.depth.nnz:,}"}
        for label, options in {"without": [], "with": ["--alleles", table_path]}.items():
            start = get_child_cpu_seconds()
            _, gigabytes = measure_command([*command, "--outdir", output_directory, *options])
            row |= {f"CPU seconds {label}": f"{get_child_cpu_seconds() - start:.1f}", f"GB {label}": f"{gigabytes:.2f}"}
            shutil.rmtree(output_directory)
        rows.append(row)
    return rows


def measure_pileup(arguments: argparse.Namespace) -> list[Row]:
    """Every read covers a SNP, which is the slowest case."""
    counts = simulate_alleles(read_normal_cells(arguments.data, "Qian2020_OV11"), [], np.random.default_rng(0), Noise())
    bam, sites = arguments.scratch / "reads.bam", arguments.scratch / "sites.vcf.gz"
    write_allele_bam(bam, counts)
    write_vcf_sites(counts.sites, sites)
    start = time.process_time() + get_child_cpu_seconds()
    read_count = sctumor.io.count_alleles(bam, sites).depth.sum()
    seconds = time.process_time() + get_child_cpu_seconds() - start
    return [
        {"Reads simulated": f"{counts.depth.sum():,}", "Counted": f"{read_count:,}", "CPU seconds": f"{seconds:.1f}"}
    ]


def main() -> None:
    parts = {"public": measure_public, "simulated": measure_simulated, "speed": measure_speed, "pileup": measure_pileup}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("data", type=Path)
    parser.add_argument("--scratch", type=Path, default=Path())
    parser.add_argument("--draws", type=int, default=4)
    parser.add_argument("--cells", type=int, nargs="+", default=[1000, 10_000])
    arguments = parser.parse_args()
    print(format_markdown(pd.DataFrame(parts[arguments.part](arguments))))


if __name__ == "__main__":
    main()
