"""Gene matching, filtering, clustering and lineages."""
