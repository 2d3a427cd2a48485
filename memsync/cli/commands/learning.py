"""outcome, learn."""
