"""add, edit, archive, restore."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.brain.entry import headline
from memsync.brain.kinds import KINDS
from memsync.cli import present
from memsync.cli.inputs import ALLOW_SECRET, edited, text_of, workspace
from memsync.cli.output import Reply, Screen
from memsync.cli.pitfalls import pitfalls
from memsync.cli.spec import argument, command, option, usage_error
from memsync.errors import MemsyncError
from memsync.team.remote_list import last_refusal
from memsync.upkeep.prune import core_crowding

_TITLE = option("--title T", "A short title.")
_KEY = option("--key KEY", "A name by which deeper layers override, extend or disable it.")
_TAG = option("--tag T", "Add a tag.", name="tags", many=True)
_EXTEND = option("--extend", "Add to the inherited entry with this key, instead of replacing it.")
_LOCK = option("--lock", "Forbid overriding or disabling it below. Admins only.")
_PIN = option("--pin", "Load it in every session, and never let it decay.")
_CONFIDENCE = option("--confidence X", "How sure you are, from 0 to 1.")
_RELATIONS = {
    "similar": ("  similar to ", "dim"),
    "duplicate": ("  similar to, and likely a duplicate of, ", "yellow"),
    "contradiction": ("  similar to, and likely contradicts, ", "red"),
}
_SUGGESTIONS = {
    "add": "to override it here",
    "update": "to update it instead",
    "supersede": "to supersede it",
    "nothing": "to keep only that one",
}


@command(
    "add",
    argument("TEXT"),
    option("--kind K", "What it is.", choices=tuple(KINDS), default="note"),
    _TITLE,
    option("--layer DIR", "Where it applies. Default: the nearest package, else the root."),
    _KEY,
    _EXTEND,
    _LOCK,
    _TAG,
    option("--file GLOB", "Only for matching files, from the root.", name="files", many=True),
    _PIN,
    _CONFIDENCE,
    option("--private", "Keep it on this machine."),
    option("--personal", "Keep it on this machine, for all your repositories."),
    option("--date TIME", "When it happened, if not now: for an episode."),
    option("--supersedes ID", "Replace that entry."),
    option("--sync", "Sync straight away."),
    ALLOW_SECRET,
    examples=[
        '"Retry 429s with jitter" --kind gotcha --tag http',
        '"Lint with ruff" --kind rule --key linter --layer services/billing',
        '- --kind procedure --title "Release" < release.md',
        "docs/payments-spec.pdf --kind resource",
    ],
)
def add(text: str, sync: bool, confidence: str | None, **fields: Any) -> Reply:
    """Remember something.

    A TEXT of - is read from standard input. Text that holds a credential is refused. With
    --kind resource, TEXT may name a text, Markdown or PDF file; adding it again updates it.
    """
    brain = workspace()
    given = _file_or_text(text) if fields["kind"] == "resource" else text_of(text)
    added = brain.add(given, confidence=_fraction(confidence or "1", "add"), **fields)
    entry = added.entry
    notes = list(pitfalls(brain, entry))
    for old in map(brain.show, entry.supersedes):
        if (old.key, old.layer, old.kind) != (entry.key, entry.layer, entry.kind):
            key = f" and had the key {old.key}" if old.key else ""
            notes.append(f"the entry that it supersedes was a {old.kind} in {old.layer}{key}")
    notes += filter(None, [core_crowding(brain._project, entry)])
    if entry.scope == "team" and (refusal := last_refusal(brain._project)):
        notes.append(f"this may never reach the team: {refusal}")
    if sync:
        try:
            brain.sync()
        except MemsyncError as error:
            error.message = f"{present.short(entry.id)} is saved here, but {error.message}"
            raise

    def render(screen: Screen) -> None:
        present.one_line(screen, added.action, entry)
        if isinstance(given, Path):
            screen.line((f"  {present.gist(entry)}", "dim"))
        for each in added.relations:
            other = brain.show(each.id)
            screen.line(_RELATIONS[each.relation], *present.heading(other), ": ", headline(other))
            if each.command:
                screen.line((f"    {_SUGGESTIONS[each.suggestion]}: {each.command}", "dim"))

    return Reply(added, render, notes)


@command(
    "edit",
    argument("ID"),
    option("--text TEXT", "The new text; - reads standard input."),
    _TITLE,
    option("--kind K", "What it is.", choices=tuple(KINDS)),
    option("--layer DIR", "Move it to this layer."),
    _KEY,
    _EXTEND,
    option("--override", "Replace the inherited entry with this key."),
    _LOCK,
    option("--unlock", "Allow that again."),
    _TAG,
    option("--untag T", "Remove a tag.", name="untags", many=True),
    option("--file GLOB", "Replace its globs.", name="files", many=True),
    _PIN,
    option("--unpin", "Undo that."),
    _CONFIDENCE,
    ALLOW_SECRET,
    examples=[
        "3f2a",
        '3f2a --text "Retry 429s and 503s with jitter"',
        "3f2a --tag http --untag api",
    ],
)
def edit(id: str, allow_secret: bool, **fields: Any) -> Reply:
    """Change an entry.

    With no option, its text opens in $EDITOR. An empty --title, --key or --file removes it.
    """
    for on, off in (("lock", "unlock"), ("extend", "override"), ("pin", "unpin")):
        if fields[on] and fields[off]:
            raise usage_error(f"--{on} and --{off} contradict each other", "edit")
        fields[on] = False if fields.pop(off) else fields[on] or None
    given = {name: value for name, value in fields.items() if value not in (None, ())}
    brain = workspace()
    if "text" in given:
        given["text"] = text_of(given["text"])
    if "confidence" in given:
        given["confidence"] = _fraction(given["confidence"], "edit")
    before = brain.show(id)
    if given or before.disputed or before.scope == "repo":  # refused before any typing is wasted
        entry = brain.edit(id, allow_secret=allow_secret, **given)
    else:
        with edited(before.text) as text:
            entry = brain.edit(
                before.id, text=text, based_on=before.text, allow_secret=allow_secret
            )
    reply = present.changed("unchanged" if entry == before else "edited", entry)
    placed = given.keys() & {"layer", "files", "key", "extend"}
    notes = list(pitfalls(brain, entry)) if placed else []
    return reply._replace(notes=[*notes, *filter(None, [core_crowding(brain._project, entry)])])


@command("archive", argument("ID"), examples=["3f2a"])
def archive(id: str) -> Reply:
    """Take an entry out of use, keeping its history."""
    return present.changed("archived", workspace().archive(id))


@command("restore", argument("ID"), examples=["3f2a"])
def restore(id: str) -> Reply:
    """Bring back an archived or superseded entry."""
    return present.changed("restored", workspace().restore(id))


def _file_or_text(word: str) -> Path | str:
    from memsync.entries.resources import file_or_text  # noqa: PLC0415 - loads logging and json

    return text_of(word) if word == "-" else file_or_text(word)


def _fraction(word: str, path: str) -> float:
    with suppress(ValueError):
        if 0 <= (value := float(word.replace(",", "."))) <= 1:
            return value
    raise usage_error("--confidence takes a number from 0 to 1, such as 0.8", path)
