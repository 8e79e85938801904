"""DeepMalignant's graph attention autoencoder."""
