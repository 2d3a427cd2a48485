"""The local index of the code: symbols, imports, calls, the graph and git's history."""
