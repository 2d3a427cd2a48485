"""search, list, show."""

from __future__ import annotations

from typing import Any

from memsync.brain.entry import headline
from memsync.brain.kinds import KINDS
from memsync.brain.state import SCOPES
from memsync.cli import present
from memsync.cli.inputs import text_of
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import argument, command, option, usage_error
from memsync.cli.timing import AS_OF, PERIOD, project_with_notes
from memsync.entries.links import links_of
from memsync.entries.read import list_entries, show_entry
from memsync.entries.reader import Reader
from memsync.entries.search import search_entries
from memsync.words import plural

_KIND = option("--kind K", "Only this kind.", choices=tuple(KINDS))


@command(
    "search",
    argument("QUERY", many=True, required=False),
    option("--path PATH", "Only what is effective at this file or folder."),
    _KIND,
    option("--limit N", "At most this many.", number=True, default=10),
    option("--mode MODE", "How to match.", choices=("auto", "keyword", "hybrid"), default="auto"),
    *PERIOD,
    *AS_OF,
    examples=[
        '"rate limit"',
        "getUserById --path packages/api --kind gotcha",
        "--kind episode --since 2w",
        "timeout --as-of 3d --known",
    ],
)
def search(query: tuple[str, ...], as_of: str | None, known: bool, **filters: Any) -> Reply:
    """Find entries by their words and their meaning.

    It covers every layer, and the repository's own instruction files. A query is plain words,
    never syntax. `memsync index --embed` fetches the model that search by meaning needs. Mode auto
    then turns to meaning when keywords find nothing, and hybrid always uses both.

    With --since or --until, QUERY may be left out, and the newest come first.
    """
    if not query and filters["since"] is None and filters["until"] is None:
        raise usage_error("missing argument QUERY", "search")
    words = text_of(" ".join(query))
    brain, notes = project_with_notes(as_of, known, "search")
    found = search_entries(brain, words, as_of=as_of, known=known, **filters)

    def render(screen: Screen) -> None:
        present.entry_table(screen, found.results, words)
        if not found.results and screen.is_terminal:
            screen.line(("nothing matches", "dim"))

    return Reply(found, render, [*notes, *filter(None, [found.note])])


@command(
    "list",
    option("--all", "Archived, superseded and proposed entries too."),
    _KIND,
    option("--layer DIR", "Only those in exactly this layer."),
    option("--tag T", "Only those with this tag.", name="tags", many=True),
    option("--scope S", "Only this scope; repo shows only when named.", choices=SCOPES),
    *PERIOD,
    *AS_OF,
    examples=["--kind decision", "--scope repo", "--as-of 2026-01-31"],
)
def list_(as_of: str | None, known: bool, **filters: Any) -> Reply:
    """List entries."""
    brain, notes = project_with_notes(as_of, known, "list")
    entries = list_entries(brain, as_of=as_of, known=known, **filters)

    def render(screen: Screen) -> None:
        present.entry_table(screen, entries)
        if not entries and screen.is_terminal:
            screen.line(("no entries; `memsync add TEXT` or `memsync import` makes some", "dim"))

    notes = notes if filters["scope"] == "repo" else []
    return Reply(entries, render, [*notes, *filter(None, [brain.personal.note])])


@command(
    "show",
    argument("ID"),
    option("--usage", "Add its score, uses and tier on this machine to the JSON."),
    *AS_OF,
    examples=["3f2a", "3f2a --json", "3f2a --as-of 1w"],
)
def show(id: str, usage: bool, as_of: str | None, known: bool) -> Reply:
    """Show one entry, with its links and backlinks. An ID is any unique start of an id."""
    from memsync.upkeep.prune import note_consulted  # noqa: PLC0415 - slow to import

    if usage and as_of is not None:
        raise usage_error("--usage is of the present, so it cannot go with --as-of", "show")
    brain, _ = project_with_notes(as_of, known, "show")
    entry = show_entry(brain, id, as_of=as_of, known=known)
    life = note_consulted(brain, entry) if as_of is None else None
    linked = dict(
        zip(("links", "backlinks"), links_of(Reader(brain, as_of, known), entry), strict=True)
    )

    def render(screen: Screen) -> None:
        screen.line((entry.id, "yellow"), " ", (entry.kind, "green"), *present.marks(entry))
        facts = {
            "layer": entry.layer,
            "disables": entry.key if entry.mode == "disable" else "",
            "tags": ", ".join(entry.tags),
            "confidence": str(entry.confidence) if entry.confidence < 1 else "",
            "score": f"{life.score:.2f}" + " (stale)" * life.is_stale if life else "",
            "used here": plural(life.uses, "time") if life else "",
            "tier": present.TIERS[life.tier] if life else "",
            "source": entry.source if entry.scope != "repo" else "",
            "supersedes": ", ".join(map(present.short, entry.supersedes)),
            "author": present.credit(entry),
            "updated": present.when(entry.updated),
        }
        for name, value in facts.items():
            if value:
                screen.line((f"{name + ':':<12}", "dim"), value)
        screen.line()
        if entry.title:
            screen.line((entry.title, "bold"))
        screen.text(entry.text)
        if entry.disputed:
            screen.line()
            screen.line((f"1 of {len(entry.versions)} versions: see `memsync conflicts`", "red"))
        for name, entries in linked.items():
            if entries:
                screen.line()
                screen.line((f"{name}:", "dim"))
            for each in entries:
                screen.line("  ", *present.heading(each), " ", headline(each))

    ids = {name: [each.id for each in entries] for name, entries in linked.items() if entries}
    # Only on request, so that the same entry has the same JSON each time and on each replica.
    standing = {"score": round(life.score, 4), "uses": life.uses, "tier": life.tier} if life else {}
    return Reply(entry.to_json() | ids | (standing if usage else {}), render)
