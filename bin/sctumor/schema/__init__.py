"""Names, options and records that every layer shares."""
