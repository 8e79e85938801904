"""Threads, temporary files, signals and exit statuses."""
