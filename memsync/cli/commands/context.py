"""context, stats."""

from __future__ import annotations

import sys

from memsync.brain.entry import clipped
from memsync.cli import present
from memsync.cli.commands.learning import worded
from memsync.cli.inputs import text_of, workspace
from memsync.cli.output import Reply, Screen, Span
from memsync.cli.spec import argument, command, option
from memsync.context.packet import Item
from memsync.project.results import ModelRecord
from memsync.words import plural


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
    """Compile the entries and code for a task, within a token budget."""
    packet = workspace().context(text_of(" ".join(task)), path=path, budget=budget, mode=mode)

    def render(screen: Screen) -> None:
        if explain:
            screen.table(("TOKENS", "AS", "ITEM", "WHY"), map(_row, packet.items))
            if policy := packet.policy:
                for said in [*map(worded, policy.rules)] or ["no rule bears on this packet"]:
                    screen.line((f"policy {policy.version}: ", "magenta"), said)
        else:
            screen.code(packet.text)
        size = f"{plural(len(packet.items), 'item')}, {packet.tokens:,} of {packet.budget:,} tokens"
        aside = screen if screen.is_terminal else Screen(sys.stderr)
        aside.line((f"packet {packet.id}: {size}, by {packet.mode}", "dim"))

    return Reply(packet, render, packet.warnings or ["nothing matches"] * (not packet.items))


def _row(item: Item) -> list[Span]:
    place = f"{item.path}:{item.start_line}" if item.start_line else item.path
    what = f"{place or present.short(item.id or '')} {clipped(item.name or '', 48)}".rstrip()
    shown_as = item.detail if item.type == "symbol" or item.detail == "summary" else item.type
    why = item.reason + (f"; weighed by {item.weight:g}" if item.weight else "")
    return [str(item.tokens), (shown_as, "green"), what, (why, "dim")]


@command("stats", examples=[""])
def stats() -> Reply:
    """Show tokens saved, how models fared, and what budgets to use.

    Savings are against pasting the whole files.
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
        if found.models:
            screen.line()
            header = ("TASK", "MODEL", "OUTCOMES", "SUCCESS", "LIKELY", "TOKENS", "")
            screen.table(header, map(_model_row, found.models))
            screen.line()
        for advice in found.budgets:
            budget = f"{advice.budget:,}" if advice.budget else "cannot say"
            screen.line(f"budget for {advice.kind}: {budget} ", (f"({advice.reason})", "dim"))

    return Reply(found, render)


def _model_row(each: ModelRecord) -> list[Span]:
    rates = f"{each.success_rate:.0%}", f"{each.low:.0%} to {each.high:.0%}"
    tokens, best = "-" if each.tokens is None else f"{each.tokens:,}", "clearly best" * each.best
    return [each.kind, each.model or "-", f"{each.outcomes:,}", *rates, tokens, (best, "green")]
