"""Composition and signaling on slides."""
