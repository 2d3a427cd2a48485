"""The names that the Python API imports from here."""

from memsync.transfer.importer import import_files
from memsync.transfer.jsonl import export_jsonl
from memsync.transfer.wiki.exporter import export as export_wiki

__all__ = ["export_jsonl", "export_wiki", "import_files"]
