"""Holds what entries say against the code. It only reads, and runs nothing that they name."""
