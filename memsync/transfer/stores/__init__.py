"""Other memory tools' stores, read as entries: a file for each tool, and `finding` for them all."""
