"""The imports agent, which warns of an import that a change added or left unused."""

from __future__ import annotations

from collections.abc import Iterator

from memsync.agents.agent import AgentInput, Finding
from memsync.code.modules import Modules, family_of


def run(inputs: AgentInput) -> Iterator[Finding]:
    for path, change in inputs.changes.items():
        facts = inputs.code.facts(path)
        dead = [item for item in facts.imports if item.dead] if facts else []
        if not dead:
            continue
        before = change.facts_before.imports if change.facts_before else ()
        known = {item.alias for item in before if item.dead}
        used = {item.alias for item in before}
        for item in dead:
            if item.alias not in known and not _is_reexported(inputs, path, item.alias):
                state = "no longer" if item.alias in used else "never"
                message = f"`{item.alias}` is imported but {state} used"
                yield Finding("dead-import", path, item.line, message, "low")


def _is_reexported(inputs: AgentInput, path: str, name: str) -> bool:
    """Tells whether another file imports `name` through this one, as Python and Rust allow."""
    family, code = family_of(path), inputs.code
    if family not in ("python", "rust"):
        return False
    if path.endswith(".pyi") or path.rpartition("/")[2] in ("__init__.py", "conftest.py"):
        return True
    modules = Modules(code.paths, code.configs)
    users = set(code.mentioning(name))
    for other in code.importing(path):
        if other in users and (facts := code.facts(other)):
            taken = [item for item in facts.imports if path in modules.targets(other, item)]
            if any(item.name == name for item in taken):
                return True
            has_own = any(item.alias == name for item in facts.imports)
            if not has_own and any(item.name == "*" for item in taken):
                return True
            text = "\n".join(code.lines(other))
            if any(f"{item.alias}.{name}" in text for item in taken if item.alias):
                return True
    return False
