"""Classes of ±1 labelings, from thresholds to half-planes."""
