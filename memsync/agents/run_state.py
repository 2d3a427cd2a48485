"""The file in which a worktree's agent runs remember one another. Losing it loses no entry."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict, cast

from memsync.project.checkout import Checkout
from memsync.system.files import (
    locked,
    make_private_folder,
    on_disk,
    read_json_or_empty,
    write_file,
)


class RunState(TypedDict):
    # By id, the agent and the HEAD of each proposal that came from uncommitted changes.
    uncommitted: dict[str, tuple[str, str | None]]
    ran: dict[str, float]  # when each agent with a cooldown last ran
    heads: dict[str, str | None]  # the HEAD that each agent last saw
    owed: list[str]  # the agents that were triggered and have not run yet
    causes: dict[str, Sequence[Sequence[Any]]]  # by agent, the rows that `baselines.py` keeps


@contextmanager
def run_state(checkout: Checkout) -> Iterator[RunState]:
    """Yields the state under a lock, and saves it if the caller changed it."""
    file = checkout.notes / "agents-1.json"
    state = RunState(uncommitted={}, ran={}, heads={}, owed=[], causes={})
    with on_disk(file):
        make_private_folder(checkout.notes)
        with locked(file.with_suffix(".lock")):
            state |= cast("RunState", read_json_or_empty(file))
            before = json.dumps(state)
            yield state
            if (after := json.dumps(state)) != before:
                write_file(file, after.encode(), durable=False)
