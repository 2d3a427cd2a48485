"""Brings entries in from files and other tools, and writes them out again.

- `importer` is the `import` command. `section_entries` matches Markdown sections to entries, and
  `last_imports` tells an undone edit from an old copy of a file.
- `stores` reads other memory tools, and `store_import` imports what it finds.
- `jsonl` reads and writes backups, and `wiki` a folder of pages.
- `exports` writes AGENTS.md and editors' rule files.
"""
