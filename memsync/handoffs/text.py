"""A handoff's parts, and the Markdown that holds them."""

from typing import NamedTuple

_LABELS = {
    "goal": "Goal:",
    "state": "State:",
    "next_steps": "Next steps:",
    "tasks": "Open tasks:",
    "files": "Files touched:",
}
_MOST_FILES = 20


class Notes(NamedTuple):
    goal: str = ""
    state: str = ""
    next_steps: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    def text(self, heading: str) -> str:
        """What matters most comes first, since an editor's cap may cut the end."""
        files, more = self.files[:_MOST_FILES], len(self.files) - _MOST_FILES
        shown = self._replace(files=files + (f"and {more:,} more",) * (more > 0))
        parts = [heading]
        for label, value in zip(_LABELS.values(), shown, strict=True):
            if value and isinstance(value, str):
                parts.append(f"{label} {value}")
            elif value:
                parts.append("\n- ".join([label, *(" ".join(item.split()) for item in value)]))
        return "\n\n".join(parts)

    @classmethod
    def read(cls, text: str) -> "Notes":
        found: dict[str, list[str]] = {name: [] for name in _LABELS}
        lines: list[str] = []
        for line in text.split("\n"):
            for name, label in _LABELS.items():
                if line.startswith(label):
                    lines, line = found[name], line.removeprefix(label)
            lines.append(line)
        goal, state, *lists = found.values()
        items = (tuple(line[2:] for line in each if line.startswith("- ")) for each in lists)
        return cls("\n".join(goal).strip(), "\n".join(state).strip(), *items)
