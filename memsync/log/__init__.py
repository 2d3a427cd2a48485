"""Signed, encrypted records, their store, and who is on the team. Knows nothing of entries."""
