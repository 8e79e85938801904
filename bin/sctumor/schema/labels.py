"""Comparing column names and labels as users and tools respell them."""

import re
import unicodedata

UNLABELLED = ("", "unknown", "na", "n/a", "nan", "none", "<na>")


def normalize_column_name(name: str) -> str:
    """A header without its letter case and spacing: 'Tumor Lineage ' is 'tumor_lineage'."""
    return re.sub(r"[\s_-]+", "_", normalize_label(name))


def normalize_label(label: object) -> str:
    """A value without its letter case, and with any kind of space as one plain space."""
    return " ".join(unicodedata.normalize("NFKC", str(label)).split()).casefold()
