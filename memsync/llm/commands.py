"""Forwards to `extract.py` and `consolidate.py`, until `workspace.py` names those."""

from memsync.llm.consolidate import consolidate_entries
from memsync.llm.extract import extract_entries

__all__ = ["consolidate_entries", "extract_entries"]
