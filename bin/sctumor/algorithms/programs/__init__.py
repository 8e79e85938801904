"""Expression programs that vary within tumors and recur between patients (Gavish et al. 2023)."""
