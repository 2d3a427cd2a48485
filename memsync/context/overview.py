"""The project's summary and its map, for a packet that is about nothing narrower."""

from __future__ import annotations

import re
from collections.abc import Mapping

from memsync.code.view import CodeView
from memsync.context.compiler import Compiled, Request
from memsync.context.knapsack import fit
from memsync.context.offers import shown
from memsync.context.packet import Form, form

_SHARE = 5  # it takes at most one part in so many of the budget
_WHOLE = (
    r"(?:the |this |our |my )?(?:whole |entire )?(?:project|repo|repository|code ?base|monorepo)"
)
_TOPIC = r"(?:architecture|structure|layout|overview|tour|map|summary|tech stack)"
_END = r"(?:[.?!,;]| and | to me| please|$)"
_ASKS = (
    rf"\b{_TOPIC} of {_WHOLE}\b|\b{_WHOLE}(?:'s)? {_TOPIC}{_END}"
    rf"|\b(?:explain|describe|summari[sz]e|understand|new to|around|what is|what's) {_WHOLE}{_END}"
    rf"|\b(?:what|how) (?:is|does) {_WHOLE} (?:about|for|do|work|organi[sz]ed|structured|laid out)"
    rf"{_END}|(?:^|\b(?:explain|describe|what is|what's|give me|show me) )(?:the |an |our )?"
    rf"(?:overall )?(?:architecture|overview)(?: overview)?{_END}|\b(?:onboard me|file map)\b"
)


def headed(compiled: Compiled, about: Form) -> Compiled:
    return compiled._replace(text=about.text + compiled.text, forms=[about, *compiled.forms])


def overview(view: CodeView, request: Request, churn: Mapping[str, int]) -> Form | None:
    text = request.task.text
    is_wanted = re.search(_ASKS, text.lower()) if text else request.path == "."
    if not is_wanted or not view.paths:
        return None
    from memsync.code.dna import profile  # noqa: PLC0415 - loads fractions

    found = profile(view, churn)
    bare = [f"{shown(area.path)} ({area.files:,})" for area in found.areas]
    rows = (
        f"  {start}{': ' * bool(area.main)}{shown(', '.join(area.main))}\n"
        for start, area in zip(bare, found.areas, strict=True)
    )
    maps = ("", f"Folders (files): {', '.join(bare)}\n", f"Folders (files):\n{''.join(rows)}")
    item = {"type": "skeleton", "reason": "sums up the project", "path": ".", "detail": "signature"}
    forms = [
        form(worth, f"# The project\n\n{shown(found.summary)}\n{each}\n", **item)
        for worth, each in enumerate(maps, 1)
    ]
    return next(iter(fit([forms], request.budget // _SHARE)), None)
