"""Finds the `@path` includes in prose."""

from __future__ import annotations

import re

from memsync.brain.fences import outside_spans

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_MENTION = re.compile(r"""(?<![^\s(\[*_"“：（])@((?:\\ |[^\s`<>|，。、；：（）]){1,1001})""")
_MAX_LENGTH = 1000


def find(prose: str) -> list[str]:
    """Lists the paths that one block of prose mentions, outside code spans and comments."""
    paths = []
    prose = "`".join(prose[start:end] for start, end in outside_spans(prose, 0, len(prose)))
    for mention in _MENTION.finditer(_COMMENT.sub(" ", prose)):
        path = mention[1].partition("#")[0].partition("](")[0].rstrip(".,;:!?)]*_\"'”")
        if 0 < len(path) <= _MAX_LENGTH:
            paths.append(path.replace("\\ ", " ").replace("\\", "/"))
    return paths
