"""Analyses of several samples together."""
