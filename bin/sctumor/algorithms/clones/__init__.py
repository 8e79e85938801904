"""The clones of the malignant cells: their cells, copy-number states, tree and markers."""
