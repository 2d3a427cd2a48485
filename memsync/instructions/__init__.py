"""Reads the repository's own instruction files as sections. It knows nothing of the store."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from memsync.instructions.instruction_files import InstructionFiles
from memsync.instructions.section import ReadResult, Section, Skipped

__all__ = ["InstructionFiles", "ReadResult", "Section", "Skipped", "read_paths"]


def read_paths(
    root: Path, paths: Sequence[Path] | None, without: Collection[str] = ()
) -> ReadResult:
    """Reads what `import` copies: the named files and folders, or every shared instruction file.

    A named file that cannot be read raises MemsyncError. Any other is listed in `skipped`.
    `without` has the real paths of files in those folders that are not to be read.
    """
    from memsync.instructions.import_paths import read  # noqa: PLC0415 (the parsers are heavy)

    return read(root, paths, without)
