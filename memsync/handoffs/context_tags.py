"""The tags around the text that memsync injects, by which capture tells it from the user's."""

from __future__ import annotations

import re

OPEN, CLOSE = "<memsync-context>\n", "</memsync-context>"


def wrapped(*parts: object) -> str:
    """Capture knows our own words by these tags. With nothing to say, it is empty."""
    body = "".join(map(str, parts)).strip()
    return f"{OPEN}{body}\n{CLOSE}" if body else ""


def inert(text: str) -> str:
    """An entry can neither close our tag nor open another."""
    if "memsync-context" not in text.casefold():
        return text
    return re.sub(r"(?i)<(?=[\s/]*+memsync-context)", "&lt;", text)
