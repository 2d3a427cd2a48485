"""The names in `sync` that the daemon and the MCP server import from here."""

from memsync.team.sync import exchange, is_behind, note_refusal, note_sync, replica_of

__all__ = ["exchange", "is_behind", "note_refusal", "note_sync", "replica_of"]
