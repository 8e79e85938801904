"""Evidence sources. Every concrete `EvidenceSource` that a module of this package defines is used."""
