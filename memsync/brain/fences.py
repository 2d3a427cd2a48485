"""Finds code in Markdown, between fences or between backticks, in linear time.

markdown-it takes too long to import in a hook, and gives no offsets within a line.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

# Left for `re` to compile and cache: most texts have no code.
_MARGIN = r"(?:[ \t>]|(?:[-*+]|[0-9]{1,9}[.)])[ \t])*+"
_OPENING = r"`{3,}+(?!.*`)|~{3,}+"


def marked(text: str) -> Iterator[tuple[str, str, str]]:
    """Yields each line with the fence that is open before it and after it; in prose, empty ones."""
    fence = ""
    for line in text.split("\n"):
        yield line, fence, (fence := after(fence, line))


def after(fence: str, line: str) -> str:
    """Returns the fence that is open after a line, given the one that was open before it."""
    if "```" not in line and "~~~" not in line:
        return fence
    if fence:
        return "" if closes(fence, line.lstrip(" \t>").strip()) else fence
    return opening(without_margin(line).lstrip())


def without_margin(line: str) -> str:
    """Returns a line without its indent and the marks of quotations and list items."""
    return re.compile(_MARGIN).sub("", line, 1)


def opening(content: str) -> str:
    """Returns the fence that a line opens, if any. Here and in `closes` its margin is gone."""
    found = content.startswith(("```", "~~~")) and re.match(_OPENING, content)
    return found[0] if found else ""


def closes(fence: str, content: str) -> bool:
    return content.startswith(fence) and not content.strip(fence[0])


def outside_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yields the stretches of a paragraph that are not code. Unmatched backticks are only text."""
    runs = [run.span() for run in re.compile("`+").finditer(text, start, end)]
    by_length: defaultdict[int, deque[int]] = defaultdict(deque)
    for opens, past in runs:
        by_length[past - opens].append(past)
    for opens, past in runs:
        later = by_length[past - opens]
        later.popleft()
        if later and opens >= start and text[opens - 1 : opens] != "\\":
            yield start, opens
            start = later[0]
    yield start, end


def fenced(text: str) -> str:
    """Wraps a text in a fence that nothing inside it can close."""
    runs = re.findall("`{3,}", text) if "```" in text else ()
    fence = "`" * (max(map(len, runs), default=2) + 1)
    return f"{fence}\n{text}\n{fence}"
