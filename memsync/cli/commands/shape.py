"""risk, dna."""
