"""Adds the project's summary and its map of folders to a packet that is about all of it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from memsync.code.view import CodeView
from memsync.context.compiler import Compiled, Request
from memsync.context.knapsack import fit
from memsync.context.offers import printable
from memsync.context.packet import Form, form

_BUDGET_DIVISOR = 5  # the overview takes at most a fifth of the budget
_WHOLE = (
    r"(?:the |this |our |my )?(?:whole |entire )?(?:project|repo|repository|code ?base|monorepo)"
)
_TOPIC = r"(?:architecture|structure|layout|overview|tour|map|summary|tech stack)"
_END = r"(?:[.?!,;]| and | to me| please|$)"
_ASKS_FOR_OVERVIEW = (
    rf"\b{_TOPIC} of {_WHOLE}\b|\b{_WHOLE}(?:'s)? {_TOPIC}{_END}"
    rf"|\b(?:explain|describe|summari[sz]e|understand|new to|around|what is|what's) {_WHOLE}{_END}"
    rf"|\b(?:what|how) (?:is|does) {_WHOLE} (?:about|for|do|work|organi[sz]ed|structured|laid out)"
    rf"{_END}|(?:^|\b(?:explain|describe|what is|what's|give me|show me) )(?:the |an |our )?"
    rf"(?:overall )?(?:architecture|overview)(?: overview)?{_END}|\b(?:onboard me|file map)\b"
)


def with_overview(compiled: Compiled, about: Form) -> Compiled:
    return compiled._replace(text=about.text + compiled.text, forms=[about, *compiled.forms])


def overview(view: CodeView, request: Request, churn: Mapping[str, int]) -> Form | None:
    """Returns the fullest overview that fits its share of the budget, if the request wants one."""
    text = request.task.text
    is_wanted = re.search(_ASKS_FOR_OVERVIEW, text.lower()) if text else request.path == "."
    if not is_wanted or not view.paths:
        return None
    from memsync.navigation.code_profile import profile_code  # noqa: PLC0415 - loads statistics, and few packets need it

    found = profile_code(view, churn)
    bare = [f"{printable(area.path)} ({area.files:,})" for area in found.areas]
    rows = (
        f"  {start}: {printable(', '.join(area.main))}\n" if area.main else f"  {start}\n"
        for start, area in zip(bare, found.areas, strict=True)
    )
    maps = ("", f"Folders (files): {', '.join(bare)}\n", f"Folders (files):\n{''.join(rows)}")
    item = {"type": "skeleton", "reason": "sums up the project", "path": ".", "detail": "signature"}
    forms = [
        form(worth, f"# The project\n\n{printable(found.summary)}\n{each}\n", **item)
        for worth, each in enumerate(maps, 1)
    ]
    return next(iter(fit([forms], request.budget // _BUDGET_DIVISOR)), None)
