"""Words the result of `check` for a pull request. Only the team's entries are quoted, masked."""

from __future__ import annotations

import re
from collections.abc import Iterator

from memsync.brain.entry import Entry
from memsync.brain.secrets import masked
from memsync.check.diff_check import Checked
from memsync.recall.wording import first_words

_MAX_LISTED, _WIDTH = 30, 300


def markdown(checked: Checked) -> Iterator[str]:
    """Yields the lines of a comment, or none if there is nothing to say."""
    entries = {entry.id: entry for entry in checked.entries if entry.scope == "team"}
    broken = [(v.id, f"{_code(f'{v.path}:{v.line}')} breaks ") for v in checked.violations]
    outdated = [(o.id, f"{_code(o.path)} outdates ") for o in checked.outdated]
    rest = [(id_, "") for id_ in entries if all(id_ != other for other, _ in (*broken, *outdated))]
    for title, items in (
        ("What the team has ruled out", broken),
        ("Entries to confirm or correct in this change", outdated),
        ("Entries that bear on this change", rest),
    ):
        if shown := [(entries[id_], lead) for id_, lead in items if id_ in entries]:
            yield from (f"### {title}", "")
            for entry, lead in shown[:_MAX_LISTED]:
                yield f"- {lead}{_code(entry.id[:8])}: {_plain(_said(entry))}"
            yield from [f"- and {len(shown) - _MAX_LISTED} more"] * (len(shown) > _MAX_LISTED)
            yield ""


def workflow_commands(checked: Checked) -> Iterator[str]:
    """Yields GitHub Actions' workflow commands: an error or a warning for each finding."""
    entries = {entry.id: entry for entry in checked.entries if entry.scope == "team"}
    errors = (
        ("error", v.id, v.path, f",line={v.line}", "forbids this") for v in checked.violations
    )
    warnings = (("warning", o.id, o.path, "", "may be outdated") for o in checked.outdated)
    for level, id_, path, line, says in (*errors, *warnings):
        if entry := entries.get(id_):
            file, title = (_escaped(each, ":,") for each in (path, f"Entry {id_[:8]} {says}"))
            yield f"::{level} file={file}{line},title={title}::{_escaped(_said(entry))}"


def _said(entry: Entry) -> str:
    words = first_words(entry._replace(title=None), _WIDTH)
    return masked(
        f"{words} ({entry.standing or 'doubtful'}: {entry.doubtful})" if entry.doubtful else words
    )


def _plain(text: str) -> str:
    """Escapes text so that it makes no markup, link or mention."""
    text = re.sub(r"[\\`*_\[\]<>&|~$!]", r"\\\g<0>", text)
    return re.sub(r"[@#](?=\w)|:(?=//)|(?<=www)\.", r"\g<0>&#8203;", text)


def _code(text: str) -> str:
    return f"`{' '.join(text.replace('`', chr(39)).split())}`"


def _escaped(text: str, more: str = "") -> str:
    return re.sub(f"[%\r\n{more}]", lambda found: f"%{ord(found[0]):02X}", text)
