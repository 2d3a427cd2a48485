"""The parts of a handoff, and their layout in Markdown."""

from typing import Any, NamedTuple

_LABELS = {
    "goal": "Goal:",
    "state": "State:",
    "next_steps": "Next steps:",
    "tasks": "Open tasks:",
    "files": "Files touched:",
}
_MAX_FILES_SHOWN = 20


class Notes(NamedTuple):
    """Each part is a text or a list, and is shown if it has a label. Add a new one at the end."""

    goal: str = ""
    state: str = ""  # where the work stands
    next_steps: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    task_ids: tuple[str, ...] = ()  # the editor's id of each task, which is never shown

    def to_markdown(self, heading: str) -> str:
        """Lays the notes out with what matters most first, since an editor may cut the end off."""
        files, more = self.files[:_MAX_FILES_SHOWN], len(self.files) - _MAX_FILES_SHOWN
        shown = self._replace(files=(*files, f"and {more:,} more")) if more > 0 else self
        parts = [heading]
        for name, label in _LABELS.items():
            value = getattr(shown, name)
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
        parts: dict[str, Any] = {}
        for name, lines in found.items():
            if isinstance(cls._field_defaults[name], str):
                parts[name] = "\n".join(lines).strip()
            else:
                parts[name] = tuple(line[2:] for line in lines if line.startswith("- "))
        return cls(**parts)
