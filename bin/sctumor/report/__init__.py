"""The cohort's tables and report."""
