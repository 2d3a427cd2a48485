"""The commands, by subject. A docstring here is the text of `--help`."""
