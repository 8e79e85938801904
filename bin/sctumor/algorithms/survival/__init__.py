"""SCellBOW."""
