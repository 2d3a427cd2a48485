"""Local agents that watch the code, one to a file, with their rules in TOML."""
