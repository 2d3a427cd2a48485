"""Sets editors up, answers their hooks, and writes the files that they read."""
