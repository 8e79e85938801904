"""Allele counts: from Numbat, from cellsnp-lite, or from a BAM."""
