"""One reader for each format of counts."""
