"""Keeps the full-text and vector indexes up with what they index."""
