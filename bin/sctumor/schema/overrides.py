"""A call that an analyst sets."""

from dataclasses import dataclass

# From the broadest to the narrowest, which wins.
TARGETS = ("cluster", "expression_cluster", "barcode")


@dataclass(frozen=True)
class Override:
    sample: str
    target: str  # one of TARGETS
    value: str
    call: str
