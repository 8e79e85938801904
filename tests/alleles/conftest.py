import pytest


@pytest.fixture
def list_entries():
    def list_counts(counts):
        """(alternative, depth) by (barcode, chromosome, position)."""
        sites = list(zip(counts.sites["chromosome"], counts.sites["position"], strict=True))
        return {
            (counts.barcodes[cell], *sites[site]): (counts.alternative[cell, site], counts.depth[cell, site])
            for cell, site in zip(*counts.depth.nonzero(), strict=True)
        }

    return list_counts
