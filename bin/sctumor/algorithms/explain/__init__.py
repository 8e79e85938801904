"""What the embedding and the calls depend on."""
