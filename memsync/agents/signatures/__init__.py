"""Changes to a signature that break its callers. One that every caller still fits is silent."""

from __future__ import annotations

from collections.abc import Iterator

from memsync.agents.agent import Scene, Signal
from memsync.agents.signatures.breaks import Break, signals
from memsync.agents.signatures.changed import Changed
from memsync.agents.signatures.links import Links
from memsync.agents.signatures.lost import Lost
from memsync.agents.signatures.reading import LANGUAGES
from memsync.code.languages import language_of


def run(scene: Scene) -> Iterator[Signal]:
    links = Links(scene.code)
    changed, lost = Changed(scene, links), Lost(scene, links)
    found: list[Break] = []
    for path, change in scene.changes.items():
        language = language_of(path)
        if language and language.name in LANGUAGES:
            before, now = change.facts_before, scene.code.facts(path)
            lost.add(change, before, now)
            if before and now:
                found += changed.breaks(change, before, now)
    return signals([*found, *lost.breaks()])
