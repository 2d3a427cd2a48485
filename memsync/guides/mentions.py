"""Finds the `@path` includes in prose."""

from __future__ import annotations

import re

_BACKTICKS = re.compile(r"`++")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_MENTION = re.compile(r"""(?<![^\s(\[*_"“：（])@((?:\\ |[^\s`<>|，。、；：（）]){1,1001})""")
_LONGEST = 1000


def find(prose: str) -> list[str]:
    """The paths that one block of prose mentions, outside code spans and comments."""
    paths = []
    for mention in _MENTION.finditer(_COMMENT.sub(" ", _without_code(prose))):
        path = mention[1].partition("#")[0].partition("](")[0].rstrip(".,;:!?)]*_\"'”")
        if 0 < len(path) <= _LONGEST:
            paths.append(path.replace("\\ ", " ").replace("\\", "/"))
    return paths


def _without_code(prose: str) -> str:
    """A span ends at the next run of as many backticks. A run with no partner is only text."""
    last = {len(run[0]): run.start() for run in _BACKTICKS.finditer(prose)}
    kept, start, opened = [], 0, 0
    for run in _BACKTICKS.finditer(prose):
        length = len(run[0])
        if length == opened:
            start, opened = run.end(), 0
        elif not opened and last[length] > run.start():
            kept.append(prose[start : run.start()])
            opened = length
    return "`".join([*kept, prose[start:]])
