"""The bundled gene tables and gene sets."""
