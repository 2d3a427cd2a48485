"""Files, git, caches and background processes. Knows nothing of memsync's data."""
