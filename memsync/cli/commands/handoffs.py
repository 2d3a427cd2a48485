"""handoff, run."""
