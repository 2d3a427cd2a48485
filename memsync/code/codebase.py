"""What linking and the graph need to know of a repository. The index is one that can tell."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from memsync.code.facts import Facts


class Codebase(Protocol):
    """Paths are from the root, with `/`, and come in sorted order."""

    @property
    def paths(self) -> Collection[str]:
        """The source files. Asking whether one is in it is quick."""

    @property
    def configs(self) -> Mapping[str, str]:
        """The text of each file that `modules.is_config` asks for."""

    def facts(self, path: str) -> Facts | None: ...

    def defining(self, name: str) -> Sequence[str]:
        """The files that have a symbol of exactly this name."""

    def using(self, name: str) -> Sequence[str]:
        """The files with a call or an import of exactly this name."""

    def mentioning(self, name: str) -> Sequence[str]:
        """The files whose text has this word, and some that only have one like it."""

    def importing(self, path: str) -> Sequence[str]:
        """The files with an import for which `Modules.targets` finds this one."""
