"""Which side of a convention an entry's text takes. In doubt, it takes none."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from memsync.agents.conventions.rules import Convention
from memsync.agents.rulebook import Rule
from memsync.errors import MemsyncError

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
# A denial is of a name only with no more than these around it: not so "never mock the logger".
_LINKING = re.compile(
    rb"(?: (?:us(?:e|es|ing)|writ(?:e|ing)|add|leave|commit|allow|ever|an?|the|any|bare|raw|of))* ?"
)
_ENDING = re.compile(
    rb"\w*(?:\(\))?(?: (?:calls?|statements?|chains?|syntax))?"
    rb"(?:$|\s?[^\w\s]|\s(?:in|for|or|nor|and|but|anywhere|at all|because|since|with \w+ ?\w*$))"
)
# What a name that opens its sentence needs after it, unlike "relative imports must end in .js".
_DENIED = re.compile(
    rb"\w*(?:\(\))?(?: \w+)? (?:(?:is|are|must|should) ?(?:not|n't|never) (?:be )?(?:used|allowed)"
    rb"|(?:is|are) (?:banned|forbidden|discouraged|deprecated|avoided|prohibited|disallowed))\b"
)
_WANTED = re.compile(
    rb"\w*(?:\(\))?(?: (?:only|always|everywhere|over|instead|rather|(?:must|should) be used"
    rb"|(?:is|are) (?:required|preferred|mandatory|used))|,? (?:not|never|no))\b"
)
# The name is only where something else goes: "use .js on relative imports".
_PLACE = re.compile(
    rb"\b(?:on|for|from|about|around|after|before|(?<!favor )(?<!favour )of)(?: the| all| your)? $"
)
_ASIDE = re.compile(rb"\s\([^()]*\)")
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
    rb"|indent"
)
_NAMED = {
    "python": rb"\bpython\b",
    "typescript": rb"\b(?:typescript|ts)\b",
    "javascript": rb"\b(?:javascript|js)\b",
    "go": rb"\b(?:golang|in go|go (?:code|files|tests))\b",
    "rust": rb"\brust\b",
}


class Claims:
    def __init__(self, conventions: Sequence[Convention]) -> None:
        self._conventions = conventions
        self._ours: dict[str, list[tuple[str, str]]] = {}
        for each in conventions:
            for side in each.sides:
                self._ours.setdefault(side.text, []).append((each.id, side.name))

    def of(self, text: str, key: str | None) -> list[tuple[str, str]]:
        """The id of each convention that the text takes a side of, with that side's name."""
        text = text.strip()
        if text in self._ours:
            return [*self._ours[text]]
        words = text[:_LONGEST].lower().replace("\u2019", "'").replace("`", "").replace("*", "")
        plain = words.encode(errors="replace")
        parts = ((each, _bare(each)) for each in _SENTENCE.split(plain))
        sentences = [bare for each, bare in parts if self._may_name(bare) and _is_general(each)]
        if not sentences:
            return []
        named = {language for language, pattern in _NAMED.items() if re.search(pattern, plain)}
        orders = [each for each in sentences if _ORDER.search(each)]
        return [
            (each.id, side)
            for each in self._conventions
            if (orders or key == each.id)
            and (not named or named.intersection(each.languages))
            and (side := _taken(each, sentences if key == each.id else orders))
        ]

    def _may_name(self, sentence: bytes) -> bool:
        return bool(sentence) and (not self._says or bool(self._says.search(sentence)))

    @cached_property
    def _says(self) -> re.Pattern[bytes] | None:
        """Finds the name of any side, which most texts lack. None if the patterns do not join."""
        rules = (side.rule for each in self._conventions for side in each.sides)
        joined = "|".join(f"(?:{rule.text('says')})" for rule in rules if rule.pattern("says"))
        with suppress(MemsyncError):
            return Rule("", {"says": joined}, "", 0).pattern("says")
        return None


def _bare(sentence: bytes) -> bytes:
    return (_ASIDE.sub(b"", sentence) if b"(" in sentence else sentence).strip()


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
                *denials, between = _DENIAL.split(before)
                if len(denials) > 1 and re.search(rb"\b(?:over|than|instead|without)\b", before):
                    return None  # "never use this instead of that"
                end = found.end(found.lastindex or 0)
                if denials:
                    if _LINKING.fullmatch(between) and _ENDING.match(sentence, end):
                        denied.add(side.name)
                elif _DENIED.match(sentence, end):
                    denied.add(side.name)
                elif not _PLACE.search(before) and (
                    _ORDER.search(sentence, 0, end)
                    or _WANTED.match(sentence, end)
                    or not _ORDER.search(sentence)  # its key says that it is a ruling
                ):
                    wanted.add(side.name)
    left = (wanted or {side.name for side in convention.sides}) - denied
    return left.pop() if len(left) == 1 else None
