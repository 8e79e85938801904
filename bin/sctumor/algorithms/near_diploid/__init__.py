"""Tumors that copy number cannot see: what the choice of the baseline and the caller both need to know of them."""
