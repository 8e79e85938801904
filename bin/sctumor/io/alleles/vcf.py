"""The sites of a VCF, compressed or not."""

import gzip
from pathlib import Path

import pandas as pd

from sctumor.io.alleles.columns import CHROMOSOME_AFFIXES, read_columns, remove_pattern

COLUMNS = {"#CHROM": str, "POS": int, "REF": str, "ALT": str}
MAX_HEADER_LINES = 20_000  # a header lists every contig


def read_vcf_sites(path: Path) -> pd.DataFrame:
    """chromosome, position, ref and alt of each record."""
    table = read_columns(path, COLUMNS, MAX_HEADER_LINES)
    table = table.set_axis(["chromosome", "position", "ref", "alt"], axis=1)
    return table.assign(chromosome=remove_pattern(table["chromosome"], CHROMOSOME_AFFIXES))


def write_vcf_sites(sites: pd.DataFrame, path: Path) -> None:
    columns = {"#CHROM": sites["chromosome"], "POS": sites["position"], "ID": ".", "REF": sites["ref"]}
    records = pd.DataFrame(columns | {"ALT": sites["alt"], "QUAL": ".", "FILTER": "PASS", "INFO": "."})
    with gzip.GzipFile(path, "wb", mtime=0) as file:
        file.write(b"##fileformat=VCFv4.2\n")
        records.to_csv(file, sep="\t", index=False, lineterminator="\n")
