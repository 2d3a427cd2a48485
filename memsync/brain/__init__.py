"""Entries: their revisions, their merge, their layers, and the rules for writing them."""
