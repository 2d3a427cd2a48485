"""The `stats` command."""

from __future__ import annotations

from memsync.cli.inputs import current_project
from memsync.cli.output import Reply, Screen, Span
from memsync.cli.spec import command
from memsync.learning.results import ModelRecord
from memsync.learning.stats import packet_stats
from memsync.words import plural


@command("stats", examples=[""])
def stats() -> Reply:
    """Show tokens saved, how models fared, and what budgets to use.

    Savings are against pasting the whole files.
    The price of a million tokens is `stats.price` in your config.toml.
    """
    found = packet_stats(current_project())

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
    tokens = "-" if each.tokens is None else f"{each.tokens:,}"
    best = "clearly best" if each.best else ""
    return [each.kind, each.model or "-", f"{each.outcomes:,}", *rates, tokens, (best, "green")]
