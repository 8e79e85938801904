"""Observation models: whether a row of the sample is one cell or a mixture of cells."""
