"""Forwards to `flaws.py`, until `workspace.py` names that."""

from memsync.validate.flaws import validate_entries

__all__ = ["validate_entries"]
