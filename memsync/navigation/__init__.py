"""Questions about the code."""
