"""context, stats."""

from __future__ import annotations

from memsync.brain.entry import clipped
from memsync.cli import present
from memsync.cli.inputs import text_of, workspace
from memsync.cli.output import Reply, Screen, Span, plural
from memsync.cli.spec import argument, command, option
from memsync.context.packet import Item


@command(
    "context",
    argument("TASK", required=False, many=True),
    option("--path PATH", "The file or folder being worked on.", default="."),
    option("--budget TOKENS", "The most tokens; 4,000 unless a setting says.", number=True),
    option("--mode MODE", "How to match.", choices=("auto", "keyword", "hybrid"), default="auto"),
    option("--explain", "List each item and why it is there, in place of the text."),
    examples=['"retry failed refunds"', "--path packages/api/src/orders.ts --budget 2000"],
)
def context(
    task: tuple[str, ...], path: str, budget: int | None, mode: str, explain: bool
) -> Reply:
    """Compile the entries and code that a task needs, within a budget of tokens."""
    packet = workspace().context(text_of(" ".join(task)), path=path, budget=budget, mode=mode)

    def render(screen: Screen) -> None:
        if explain:
            screen.table(("TOKENS", "AS", "ITEM", "WHY"), map(_row, packet.items))
        else:
            screen.code(packet.text)
        if screen.is_terminal:
            size = f"{packet.tokens:,} of {packet.budget:,} tokens"
            screen.line((f"{plural(len(packet.items), 'item')}, {size}, by {packet.mode}", "dim"))

    return Reply(packet, render, packet.warnings or ["nothing matches"] * (not packet.items))


def _row(item: Item) -> list[Span]:
    place = f"{item.path}:{item.start_line}" if item.start_line else item.path
    what = f"{place or present.short(item.id or '')} {clipped(item.name or '', 48)}".rstrip()
    shown_as = item.detail if item.type == "symbol" or item.detail == "summary" else item.type
    return [str(item.tokens), (shown_as, "green"), what, (item.reason, "dim")]


@command("stats", examples=[""])
def stats() -> Reply:
    """Show the tokens compiled, and saved against pasting the whole files.

    The price of a million tokens is `stats.price` in your config.toml.
    """
    found = workspace().stats()

    def render(screen: Screen) -> None:
        for name, each in (("today", found.today), ("ever", found.total)):
            screen.line(
                (f"{name:<7}", "dim"),
                f"{plural(each.packets, 'packet')}, {each.compiled:,} tokens compiled, ",
                (f"{each.saved:,} saved", "green"),
                f" (${each.dollars:,.2f} at ${found.price:g} a million)",
            )

    return Reply(found, render)
