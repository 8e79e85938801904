"""Copy-number inference."""
