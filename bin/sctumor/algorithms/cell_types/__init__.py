"""Cell types, and signaling between them."""
