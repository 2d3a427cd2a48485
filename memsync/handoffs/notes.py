"""The parts of a handoff, and their layout in Markdown."""

from typing import NamedTuple

_LABELS = {
    "goal": "Goal:",
    "state": "State:",
    "next_steps": "Next steps:",
    "tasks": "Open tasks:",
    "files": "Files touched:",
}
_MAX_FILES_SHOWN = 20


class Notes(NamedTuple):
    goal: str = ""
    state: str = ""  # where the work stands
    next_steps: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    def to_markdown(self, heading: str) -> str:
        """Lays the notes out with what matters most first, since an editor may cut the end off."""
        files, more = self.files[:_MAX_FILES_SHOWN], len(self.files) - _MAX_FILES_SHOWN
        shown = self._replace(files=(*files, f"and {more:,} more")) if more > 0 else self
        parts = [heading]
        for label, value in zip(_LABELS.values(), shown, strict=True):
            if value and isinstance(value, str):
                parts.append(f"{label} {value}")
            elif value:
                parts.append("\n- ".join([label, *(" ".join(item.split()) for item in value)]))
        return "\n\n".join(parts)

    @classmethod
    def parse(cls, text: str) -> "Notes":
        """Reads back what `to_markdown` wrote."""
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
