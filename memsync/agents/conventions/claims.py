"""Which side of a convention an entry's text takes. In doubt, it takes none."""

from __future__ import annotations

import re
from collections.abc import Sequence

from memsync.agents.conventions.rules import Convention, checked
from memsync.agents.rulebook import Rule

_LONGEST = 2000
_SENTENCE = re.compile(rb"[.!?;](?:\s|$)|\n")
_ORDER = re.compile(
    rb"\b(?:us(?:e|es|ing)|prefer\w*|always|never|avoid|must|should|write|name|named|put|keep|wrap"
    rb"|no|not|don't|only|are|go|live|omit)\b"
)
_DENIAL = re.compile(
    rb"\b(?:never|not|no|nor|cannot|avoid\w*|without|omit|ban|forbid|stop|drop|remove|replace"
    rb"|over|than|instead of|away from)\b|n't\b"
)
# What ends the reach of a denial: "no default exports, use named ones".
_TURN = re.compile(
    rb"(?:[,:(]|\s-|\xe2\x80\x94|\band|\bbut)\s?(?:always |only |just )?(?:use|prefer|write)\b"
    rb"|\bbut\b|\bin favou?r of\b|\)"
)
_DENIED = re.compile(
    rb"\s?\w{0,12}\s?(?:(?:is|are|must|should|may) ?(?:not|n't|never)"
    rb"|(?:is|are) (?:banned|forbidden|discouraged|deprecated|avoided|prohibited|disallowed))\b"
)
# An exception, a permission or the past says nothing of the code as a whole.
_HEDGE = re.compile(
    rb"\b(?:except|unless|when|if|where|may|can|fine|ok|okay|either|both|used to|legacy|migrat\w+"
    rb"|forget|new)\b"
)
_SCOPE = re.compile(rb"\b(?:for|in|inside|under|within) (?:the |all |our |every )?(\S+)")
_WHOLE = re.compile(
    rb"every|all\b|this\b|favou?r|repo|project|code|source|modules?\b|files?\b|strings?\b|format"
    rb"|object|paths?\b|errors?\b|import|export|function|async|optional|union|type|test|docstring"
    rb"|python|javascript|go\b|rust|js\b|ts\b|consisten|readab|kebab|snake|camel|pascal|__tests__"
)
_NAMED = {
    "python": rb"\bpython\b",
    "typescript": rb"\b(?:typescript|ts)\b",
    "javascript": rb"\b(?:javascript|js)\b",
    "go": rb"\b(?:golang|in go|go (?:code|files|tests))\b",
    "rust": rb"\brust\b",
}


def claimed(rules: Sequence[Rule], text: str, key: str | None) -> list[tuple[Rule, str]]:
    """Each rule that the text takes a side of, with that side's name."""
    conventions = [(rule, checked(rule)) for rule in rules]
    ours = [
        (rule, s.name) for rule, each in conventions for s in each.sides if s.text == text.strip()
    ]
    if ours:
        return ours
    words = re.sub(r"[`*]", "", text[:_LONGEST].lower().replace("\u2019", "'"))
    plain = words.encode(errors="replace")
    named = {language for language, pattern in _NAMED.items() if re.search(pattern, plain)}
    sentences = [each for each in _SENTENCE.split(plain) if _is_general(each)]
    orders = [each for each in sentences if _ORDER.search(each)]
    return [
        (rule, side)
        for rule, each in conventions
        if (not named or named.intersection(each.languages))
        and (side := _taken(each, sentences if key == each.id else orders))
    ]


def _is_general(sentence: bytes) -> bool:
    return not _HEDGE.search(sentence) and all(map(_WHOLE.match, _SCOPE.findall(sentence)))


def _taken(convention: Convention, sentences: list[bytes]) -> str | None:
    wanted: set[str] = set()
    denied: set[str] = set()
    for sentence in sentences:
        for side in convention.sides:
            says = side.rule.pattern("says")
            if found := says and says.search(sentence):
                before = _TURN.split(sentence[: found.start(found.lastindex or 0)])[-1]
                if b"replace" in before:
                    before = before.rpartition(b" with ")[2]
                denials = len(_DENIAL.findall(before))
                if denials > 1 and re.search(rb"\b(?:over|than|instead|without)\b", before):
                    return None  # "never use this instead of that"
                is_denied = denials or _DENIED.match(sentence, found.end())
                (denied if is_denied else wanted).add(side.name)
    left = (wanted or {side.name for side in convention.sides}) - denied
    return left.pop() if len(left) == 1 else None
