"""Numbat's table of allele counts, and the directory of cellsnp-lite."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from sctumor.io.alleles.columns import CHROMOSOME_AFFIXES, read_columns, remove_pattern
from sctumor.io.alleles.vcf import read_vcf_sites, write_vcf_sites
from sctumor.io.formats.file_names import find_files
from sctumor.io.formats.matrix_market import read_matrix_file
from sctumor.io.tables import MAX_TITLE_LINES, MissingHeaderError, read_text
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.arguments import check_path
from sctumor.schema.errors import InputError
from sctumor.schema.types import FilePath

TABLE_COLUMNS = {"cell": str, "CHROM": str, "POS": int, "AD": int, "DP": int}
SITE_FILE, BARCODE_FILE = "cellSNP.base.vcf", "cellSNP.samples.tsv"
ALTERNATIVE_FILE, DEPTH_FILE = "cellSNP.tag.AD.mtx", "cellSNP.tag.DP.mtx"
MAX_AXIS_LENGTH, MAX_VALUES = 200_000_000, 2_000_000_000
FORMATS_HINT = "alleles must be Numbat's table of allele counts, or an output directory of cellsnp-lite."


def _read_table(path: Path) -> AlleleCounts:
    """GT is not read: the sample's own cells show which sites are heterozygous, and the phase."""
    try:
        table = read_columns(path, TABLE_COLUMNS, MAX_TITLE_LINES)
    except MissingHeaderError as error:
        raise InputError(f"{error} {FORMATS_HINT}") from error
    chromosomes, cells = remove_pattern(table["CHROM"], CHROMOSOME_AFFIXES).cat, table["cell"].cat
    site, site_keys = pd.factorize(chromosomes.codes.to_numpy(np.int64) << 32 | table["POS"].to_numpy())
    sites = pd.DataFrame({"chromosome": chromosomes.categories[site_keys >> 32], "position": site_keys & (2**32 - 1)})
    cell, shape = cells.codes.to_numpy(np.int32), (len(cells.categories), len(sites))
    rows = sparse.csr_array((np.arange(len(cell)), (cell, site.astype(np.int32))), shape)
    if rows.nnz < len(cell):  # a SNP in two genes has a row for each
        first = np.unique(cell.astype(np.int64) * len(sites) + site, return_index=True)[1]
        rows = sparse.csr_array((first, (cell[first], site[first].astype(np.int32))), shape)
    alternative, depth = (
        sparse.csr_array((table[name].to_numpy()[rows.data], rows.indices, rows.indptr), shape, copy=True)
        for name in ("AD", "DP")
    )
    return AlleleCounts(pd.Index(cells.categories), sites, alternative, depth)


def _find_directory_file(directory: Path, name: str) -> Path:
    paths = find_files(directory, name.lower())
    if len(paths) != 1:
        raise InputError(f"{directory.name} has {len(paths)} files named {name}, and needs one. {FORMATS_HINT}")
    return paths[0]


def _check_matrix_size(shape: tuple[int, int], value_count: int) -> None:
    if shape[0] > MAX_AXIS_LENGTH or not 0 < value_count <= MAX_VALUES:
        raise InputError(
            f"The allele matrix has {shape[0]:,} sites or barcodes and {value_count:,} values. It must have at most "
            f"{MAX_AXIS_LENGTH:,} of those, and from 1 to {MAX_VALUES:,} values."
        )


def _read_directory(directory: Path) -> AlleleCounts:
    names = (SITE_FILE, BARCODE_FILE, ALTERNATIVE_FILE, DEPTH_FILE)
    site_path, barcode_path, *matrix_paths = (_find_directory_file(directory, name) for name in names)
    sites, barcodes = read_vcf_sites(site_path), pd.Index(read_text(barcode_path).split("\n")).str.strip()
    barcodes, matrices = barcodes[barcodes != ""], []
    for path in matrix_paths:
        matrix = read_matrix_file(path, _check_matrix_size)[0]
        if matrix.shape != (len(sites), len(barcodes)):
            raise InputError(
                f"{path.name} has {matrix.shape[0]:,} sites and {matrix.shape[1]:,} cells, but {site_path.name} has "
                f"{len(sites):,} sites and {barcode_path.name} {len(barcodes):,} cells. They must be of one run."
            )
        matrices.append(sparse.csr_array(matrix.T, dtype=np.int32))
    return AlleleCounts(barcodes, sites, *matrices)


def read_alleles(path: FilePath) -> AlleleCounts:
    """Read allele counts, for the parameter `alleles` of `sctumor.run` and `tl.call_malignant_cells`.

    Parameters
    ----------
    path
        Numbat's table, with the columns cell, CHROM, POS, AD and DP, or a directory of cellsnp-lite.
    """
    path = check_path("alleles", path)
    counts = _read_directory(path) if path.is_dir() else _read_table(path)
    if counts.alternative.min() < 0 or (counts.depth - counts.alternative).min() < 0:
        raise InputError(
            f"{path.name} has an AD that is negative or above its DP. AD must be the molecules with the alternative "
            "allele, and DP those with either allele."
        )
    counts.alternative.eliminate_zeros()
    counts.depth.eliminate_zeros()
    return counts


def write_cellsnp_directory(counts: AlleleCounts, directory: Path) -> None:
    from scipy.io import mmwrite

    write_vcf_sites(counts.sites, directory / f"{SITE_FILE}.gz")
    (directory / BARCODE_FILE).write_text("".join(f"{barcode}\n" for barcode in counts.barcodes), encoding="utf-8")
    for name, matrix in ((ALTERNATIVE_FILE, counts.alternative), (DEPTH_FILE, counts.depth)):
        mmwrite(directory / name, matrix.T, field="integer", symmetry="general")
