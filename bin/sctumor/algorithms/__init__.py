"""Computation on arrays. Nothing here reads a user's file, takes the options object or draws."""
