"""Reading allele counts, and joining them to cells."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sctumor import InputError
from sctumor.io import read_alleles
from sctumor.io.alleles.files import write_cellsnp_directory
from sctumor.io.alleles.matching import select_cell_alleles
from sctumor.io.sheet import read_sheet
from sctumor.schema.alleles import AlleleCounts

TABLE = """cell\tsnp_id\tCHROM\tPOS\tcM\tREF\tALT\tAD\tDP\tGT\tgene
AAAC-1\t1_100000_A_G\t1\t100000\t0.5\tA\tG\t1\t3\t0|1\tA
AAAG-1\t1_100000_A_G\t1\t100000\t0.5\tA\tG\t0\t2\t0|1\tA
AAAC-1\t2_100000_C_T\t2\t100000\t0.7\tC\tT\t4\t4\t\t
"""
EXPECTED = {("AAAC-1", "1", 100000): (1, 3), ("AAAG-1", "1", 100000): (0, 2), ("AAAC-1", "2", 100000): (4, 4)}
HEADER, *ROWS = TABLE.splitlines(keepends=True)
VARIANTS = {
    "plain": TABLE,
    "chr prefix": TABLE.replace("\t1\t100000", "\tchr1\t100000"),
    "floats, and a line of spaces": TABLE.replace("\t1\t", "\t1.0\t") + "  \n",
    "R's write.table": HEADER + "".join(f'"{n}"\t{row}' for n, row in enumerate(ROWS)).replace("\t100000", "\t1e+05"),
    "CSV from a spreadsheet": "\ufeffAlleles\r\n\r\n" + (TABLE + "\t" * 10).replace("\t", ";").replace("\n", "\r\n"),
    "a SNP in two genes": TABLE + ROWS[0].replace("\tA\n", "\tB\n"),
}
CELLSNP_FILES = {
    "cellSNP.base.vcf": "##source=a\n#CHROM\tPOS\tID\tREF\tALT\nchr1\t100000\t.\tA\tG\nchr2\t100000\t.\tC\tT\n",
    "cellSNP.samples.tsv": "AAAC-1\nAAAG-1\n",
    "cellSNP.tag.AD.mtx": "%%MatrixMarket matrix coordinate integer general\n%\n2\t2\t2\n1\t1\t1\n2\t1\t4\n",
    "cellSNP.tag.DP.mtx": "%%MatrixMarket matrix coordinate integer general\n%\n2\t2\t3\n1\t1\t3\n1\t2\t2\n2\t1\t4\n",
}


def write_directory(directory, files):
    for name, text in files.items():
        if text is not None:
            (directory / name).write_text(text)
    return directory


def create_counts(barcodes, depths):
    depth = sparse.csr_array(np.array(depths)[:, None])
    return AlleleCounts(pd.Index(barcodes), pd.DataFrame({"chromosome": ["1"], "position": [5]}), depth, depth)


@pytest.mark.parametrize("name", VARIANTS)
def test_numbats_table_is_read_as_it_is_saved(name, list_entries, tmp_path):
    (path := tmp_path / "a.tsv.gz").write_bytes(gzip.compress(VARIANTS[name].encode()))
    assert list_entries(read_alleles(path)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("DP", "depth"), "no header line with .* Numbat's table"),
        (HEADER, "no rows"),
        (TABLE.replace("\t1\t3", "\t5\t3"), "above its DP"),
        (TABLE.replace("\t1\t3", "\t0.5\t3"), "AD must be a whole number .* cell AAAC-1"),
        (TABLE.replace("\t1\t3", "\tNA\t3"), "AD empty"),
        (TABLE[:-12], "cut short"),
    ],
)
def test_a_bad_table_is_refused(text, message, tmp_path):
    (path := tmp_path / "a.tsv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_alleles(path)


def test_a_cellsnp_directory_is_read_and_written(list_entries, tmp_path):
    counts = read_alleles(write_directory(tmp_path, CELLSNP_FILES))
    assert list_entries(counts) == EXPECTED
    (copy := tmp_path / "copy").mkdir()
    write_cellsnp_directory(counts, copy)
    assert list_entries(read_alleles(copy)) == EXPECTED


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cellSNP.tag.AD.mtx": None}, "0 files named cellSNP.tag.AD.mtx"),
        ({"cellSNP.samples.tsv": "AAAC-1\n"}, "They must be of one run"),
        ({"cellSNP.tag.AD.mtx": "%%MatrixMarket matrix coordinate integer general\n900000000 2 1\n"}, "at most"),
    ],
)
def test_a_bad_directory_is_refused(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_alleles(write_directory(tmp_path, CELLSNP_FILES | changes))


def test_cells_get_their_own_rows():
    barcodes = pd.Index(["CC-1", "TT-1", "AA-1"])
    counts = select_cell_alleles(create_counts(["AA", "GG", "CC"], [1, 2, 3]), barcodes, barcodes)
    assert counts.depth.toarray().ravel().tolist() == [3, 0, 1]


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        (create_counts(["P1_AA-1", "P1_CC-1"], [9, 9]), "0 of the 2 cells .* such as P1_AA-1.* such as AA-1"),
        (create_counts(["AA-1", "CC-1", "GG-1", "TT-1"], [1, 2, 900, 800]), "another library"),
    ],
)
def test_foreign_barcodes_are_refused(counts, message):
    barcodes = pd.Index(["AA-1", "CC-1"])
    with pytest.raises(InputError, match=message):
        select_cell_alleles(counts, barcodes, barcodes)


def test_a_sheet_row_may_not_have_both_alleles_and_a_bam(tmp_path):
    (path := tmp_path / "s.csv").write_text("sample,path,alleles,bam\na,a.h5ad,a.tsv,\nb,b.h5ad,b.tsv,b.bam\n")
    assert [(problem.row, problem.column) for problem in read_sheet(path).problems] == [(3, "bam")]
