"""From evidence to clones and calls."""
