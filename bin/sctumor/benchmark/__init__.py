"""Run competing callers on the cohort, and score them."""
