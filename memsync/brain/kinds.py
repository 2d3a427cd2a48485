"""The kinds of entry, by memory type."""

from typing import NamedTuple


class Kind(NamedTuple):
    memory: str
    half_life: int | None = None  # in days, where the kind decays


KINDS = {
    "identity": Kind("core"),
    "rule": Kind("core"),
    "preference": Kind("core"),
    "note": Kind("semantic"),
    "concept": Kind("semantic"),
    "decision": Kind("semantic", 90),
    "pattern": Kind("semantic", 60),
    "gotcha": Kind("semantic", 30),
    "procedure": Kind("procedural"),
    "tool": Kind("procedural", 45),
    "episode": Kind("episodic", 30),
    "handoff": Kind("episodic", 14),
    "task": Kind("episodic", 14),
    "project": Kind("episodic", 14),
    "warning": Kind("episodic", 14),
    "resource": Kind("resource"),
}
