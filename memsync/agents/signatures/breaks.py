"""One broken use of a symbol, and the warning that gathers all of that symbol's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memsync.agents.agent import Signal

_MOST_NAMED = 10


class Break(NamedTuple):
    path: str
    line: int | None
    symbol: str  # or the path, if the whole file is gone
    what: str  # changed, as words to follow its name
    user: str
    user_line: int


def signals(breaks: Iterable[Break]) -> Iterator[Signal]:
    gathered: dict[tuple[str, int | None, str], list[Break]] = {}
    for found in breaks:
        gathered.setdefault(found[:3], []).append(found)
    for (path, line, symbol), some in gathered.items():
        of_each_sort = {found.what.partition("`")[0]: found.what for found in reversed(some)}
        what = " and ".join(sorted(of_each_sort.values()))
        users = tuple(f"{user}:{at}" for user, at in sorted({found[4:] for found in some}))
        named = ", ".join(users[:_MOST_NAMED])
        if len(users) > _MOST_NAMED:
            named += f" and {len(users) - _MOST_NAMED} more"
        message = f"`{symbol}` {what}, which breaks {named}"
        yield Signal("breaking-signature", path, line, message, "high", users)
