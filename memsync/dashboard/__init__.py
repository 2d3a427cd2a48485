"""The dashboard and its local HTTP API, served by a child of the daemon once someone asks."""
