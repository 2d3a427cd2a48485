"""The `stats` command: what packets have cost and saved, and how each model fared."""

from __future__ import annotations

from typing import Any

from memsync.learning import comparison
from memsync.learning.outcomes import open_ledger
from memsync.learning.policies import list_policies
from memsync.learning.results import Spending, Stats
from memsync.project import settings
from memsync.project.project import Project
from memsync.usage.store import UsageStore


def packet_stats(project: Project) -> Stats:
    """Returns the tokens compiled and saved on this machine, and advice on models and budgets."""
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
    return Stats(today=today, total=total, price=price, models=models, budgets=budgets)


def learning_curve(project: Project) -> dict[str, Any]:
    """Returns the dashboard's chart: the rate of success of the latest 20 outcomes, over time."""
    with open_ledger(project) as ledger:
        points = comparison.curve(ledger.judgements())
    return {"points": points, "policies": list_policies(project)}
