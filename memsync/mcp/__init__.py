"""The MCP server, through which an assistant reads and writes the team's memory.

- `tools.py` has the tools, and `spec.py` makes their schemas and checks their arguments.
- `server.py` serves them, and `error_text.py` words their errors for a model.
- `connection.py` lets a client use either generation of the protocol.
- `briefing.py` briefs an assistant whose editor runs no hooks.
- `background_sync.py` keeps the store in sync while the server runs.
"""
