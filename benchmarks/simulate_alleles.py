"""Allele counts with known LOH over a real sample's expression, for the benchmarks and the tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pysam
from scipy import sparse, special

from sctumor.algorithms.qc.genes import map_genes
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.types import Bools, Ints

GENOTYPE_RATES = (0.5, 0.3, 0.2)  # of 0, 1 and 2 alternative alleles, at the common SNPs of a population
READ_BASES = 90


@dataclass(frozen=True)
class Noise:
    sites_per_gene: float = 2.0
    coverage: float = 0.1  # the probability that a molecule of a gene covers one of its sites
    expression_sd: float = 0.45  # of the logit of a gene's haplotype fraction
    cell_type_sd: float = 0.3  # added for each cell type
    imprinted_fraction: float = 0.015
    burst_correlation: float = 0.3
    ambient_fraction: float = 0.03
    error_rate: float = 0.003


@dataclass(frozen=True)
class Clone:
    members: Bools
    arms: Sequence[str]
    haplotype: int = 0  # the one that is retained


def simulate_alleles(
    adata: anndata.AnnData, clones: Sequence[Clone], rng: np.random.Generator, noise: Noise, donors: Ints | None = None
) -> AlleleCounts:
    """Each clone has LOH on its arms. `donors` numbers each cell's individual, and obs has `cell_type`."""
    gene_map = map_genes(adata.var_names, None, None)
    genes = gene_map.genes.iloc[gene_map.column]
    is_placed = (gene_map.column >= 0) & genes["chromosome"].astype(str).str.fullmatch(r"chr\d+").to_numpy(bool)
    site_gene = np.repeat(np.arange(adata.n_vars), rng.poisson(noise.sites_per_gene, adata.n_vars) * is_placed)
    starts, ends = (genes[name].to_numpy()[site_gene].astype(int) for name in ("start", "end"))
    chromosomes = genes["chromosome"].astype(str).str.removeprefix("chr").to_numpy()[site_gene]
    sites = pd.DataFrame({"chromosome": chromosomes, "position": rng.integers(starts, ends + 1) + 1})
    is_distinct = ~sites.duplicated().to_numpy()
    sites, site_gene = sites[is_distinct].reset_index(drop=True), site_gene[is_distinct]

    molecules = sparse.csr_array(adata.X)[:, site_gene].tocoo()
    depth = rng.binomial(np.rint(molecules.data).astype(int), noise.coverage)
    (cell, site), depth = (index[depth > 0] for index in molecules.coords), depth[depth > 0]
    gene, cell_types = site_gene[site], pd.factorize(adata.obs["cell_type"])[0]
    logits = rng.normal(0, noise.expression_sd, adata.n_vars)
    logits += rng.choice([-6, 6], adata.n_vars) * (rng.random(adata.n_vars) < noise.imprinted_fraction)
    type_logits = rng.normal(0, noise.cell_type_sd, (cell_types.max() + 1, adata.n_vars))
    fraction = special.expit(logits[gene] + type_logits[cell_types[cell], gene])
    # The sites of one gene in one cell share a burst.
    _, first, burst = np.unique(cell.astype(np.int64) * adata.n_vars + gene, return_index=True, return_inverse=True)
    concentration = 1 / noise.burst_correlation - 1
    fraction = rng.beta(fraction[first] * concentration, (1 - fraction[first]) * concentration)[burst]
    for clone in clones:
        fraction[clone.members[cell] & genes["arm"].isin(clone.arms).to_numpy()[gene]] = clone.haplotype

    donors = np.zeros(adata.n_obs, int) if donors is None else donors
    genotype = rng.choice(3, (donors.max() + 1, len(sites)), p=GENOTYPE_RATES)[donors[cell], site]
    fraction = np.where(rng.random(len(sites))[site] < 0.5, fraction, 1 - fraction)  # the phase
    fraction = np.where(genotype == 1, fraction, genotype / 2)
    ambient = np.bincount(site, fraction * depth) / np.bincount(site, depth).clip(min=1)
    fraction += noise.ambient_fraction * (ambient[site] - fraction)
    alternative = rng.binomial(depth, fraction + noise.error_rate * (1 - 2 * fraction))
    shape = (adata.n_obs, len(sites))
    matrices = (sparse.csr_array((values.astype(np.int32), (cell, site)), shape) for values in (alternative, depth))
    return AlleleCounts(adata.obs_names, sites.assign(ref="A", alt="G"), *matrices)


def build_numbat_table(counts: AlleleCounts) -> pd.DataFrame:
    depth = counts.depth.tocoo()
    cell, site = depth.coords
    sites = counts.sites.iloc[site].reset_index(drop=True)
    return pd.DataFrame(
        {
            "cell": counts.barcodes[cell],
            "snp_id": (counts.sites["chromosome"] + "_" + counts.sites["position"].astype(str) + "_A_G").array[site],
            "CHROM": sites["chromosome"],
            "POS": sites["position"],
            "cM": sites["position"] / 1.1e6,
            "REF": "A",
            "ALT": "G",
            "AD": counts.alternative[cell, site],
            "DP": depth.data,
            "GT": "",
            "gene": "",
        }
    )


def write_bam(path: Path, contigs: Sequence[str], reads: Sequence[Mapping[str, object]]) -> None:
    """A sorted and indexed BAM. A read has attributes of pysam's AlignedSegment, and `tags` is a list of pairs."""
    header = pysam.AlignmentHeader.from_references(contigs, [300_000_000] * len(contigs))
    with pysam.AlignmentFile(str(path), "wb", header=header) as bam:
        for number, fields in enumerate(
            sorted(reads, key=lambda read: (read["reference_id"], read["reference_start"]))
        ):
            read = pysam.AlignedSegment(header)
            for name, value in ({"query_name": f"read{number}", "mapping_quality": 255} | dict(fields)).items():
                setattr(read, name, value)
            bam.write(read)
    pysam.index(str(path))


def write_allele_bam(path: Path, counts: AlleleCounts, reads_per_molecule: int = 1) -> None:
    """Reads whose first base is at a site, with A for the reference allele and G for the alternative."""
    table = build_numbat_table(counts)
    contig, contigs = pd.factorize(table["CHROM"])
    reads = [
        {
            "reference_id": contig_index,
            "reference_start": position - 1,
            "query_sequence": "AG"[molecule < alternative] + "N" * (READ_BASES - 1),
            "cigarstring": f"1M{READ_BASES - 1}S",
            "tags": [("CB", barcode), ("UB", f"{position}_{molecule}")],
        }
        for contig_index, barcode, position, alternative, depth in zip(
            contig.tolist(), table["cell"], table["POS"], table["AD"], table["DP"], strict=True
        )
        for molecule in range(depth)
    ]
    write_bam(path, [f"chr{name}" for name in contigs], reads * reads_per_molecule)
