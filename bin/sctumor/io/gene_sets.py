"""A user's gene sets."""

from pathlib import Path

from sctumor.io.tables import read_text
from sctumor.reference.gene_sets import load_hallmark_sets, load_signatures, parse_gmt


def read_signatures(path: Path | None) -> dict[str, list[str]]:
    """Without a file, the model's own."""
    return load_signatures() if path is None else parse_gmt(read_text(path))


def read_pathways(path: Path | None) -> dict[str, list[str]]:
    """Without a file, MSigDB's Hallmark sets."""
    return load_hallmark_sets() if path is None else read_signatures(path)
