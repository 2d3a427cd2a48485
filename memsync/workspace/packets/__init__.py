"""Compiling packets, and learning from how they did."""
