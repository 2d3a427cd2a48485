"""The `stats` command: what packets and hooks have sent, and how each model fared."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import cache
from typing import Any

from memsync.brain.entry import iso
from memsync.errors import MemsyncError
from memsync.learning import comparison
from memsync.learning.outcomes import open_ledger
from memsync.learning.policies import list_policies
from memsync.learning.results import Sent, SessionReport, Spending, Stats, Told
from memsync.project import settings
from memsync.project.project import Project, entry_of
from memsync.recall.wording import first_words
from memsync.usage.store import UsageStore

_MAX_SESSIONS, _HEADLINE_WIDTH = 10, 72


def packet_stats(project: Project, *, sessions: bool = False) -> Stats:
    """Returns the tokens sent and saved on this machine, and advice on models and budgets."""
    price = settings.load(project.checkout)["stats.price"]
    with (usage := UsageStore(project.checkout.local)).ledger() as ledger:
        outcomes = ledger.judgements()
    today, total = (
        Spending(
            packets=packets,
            compiled=compiled,
            saved=saved,
            dollars=round(saved * price / 1_000_000, 4),
        )
        for packets, compiled, saved in usage.totals()
    )
    models = tuple(comparison.models(outcomes))
    budgets = tuple(comparison.budgets(outcomes))
    days = usage.hook_days()
    return Stats(
        today=today,
        total=total,
        price=price,
        hooks_today=_sum_sent(days.get(time.strftime("%Y-%m-%d"), (0, 0, 0))),
        hooks_total=_sum_sent(*days.values()),
        models=models,
        budgets=budgets,
        sessions=_session_reports(project, usage) if sessions else (),
    )


def _sum_sent(*days: tuple[int, int, int]) -> Sent:
    messages, entries, tokens = map(sum, zip((0, 0, 0), *days, strict=True))
    return Sent(messages=messages, entries=entries, tokens=tokens)


def _session_reports(project: Project, usage: UsageStore) -> tuple[SessionReport, ...]:
    # A session that an earlier version stored has no time, and no record of what it was told.
    sessions = [each for each in usage.recent_sessions(_MAX_SESSIONS) if each.time]
    with project.reading() as views:

        @cache
        def headline_of(id_: str) -> str | None:
            with suppress(MemsyncError):
                entry = entry_of(project.lookup(views, id_), project.repo_entries)
                return first_words(entry, _HEADLINE_WIDTH) or None
            return None

        return tuple(
            SessionReport(
                editor=session.editor,
                folder=session.folder,
                time=iso(session.time),
                tokens=session.tokens,
                told=tuple(
                    Told(time=iso(at), event=event, id=id_, headline=headline_of(id_), reason=why)
                    for at, event, id_, why in session.told
                ),
            )
            for session in sessions
        )


def learning_curve(project: Project) -> dict[str, Any]:
    """Returns the dashboard's chart: the rate of success of the latest 20 outcomes, over time."""
    with open_ledger(project) as ledger:
        points = comparison.curve(ledger.judgements())
    return {"points": points, "policies": list_policies(project)}
