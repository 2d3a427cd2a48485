"""agents, scan."""
