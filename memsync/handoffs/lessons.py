"""Finds corrections, decisions and gotchas in a session's turns, by their wording.

A missed lesson costs little and a useless proposal costs trust, so a doubtful sentence is skipped.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memsync.handoffs import corrections
from memsync.handoffs.transcripts import Turn, lines_outside_fences
from memsync.search.analysis import terms

_MAX_SENTENCE_CHARS = 300


class Lesson(NamedTuple):
    text: str
    kind: str
    rule: str  # which rule found it: correction, decision or gotcha
    confidence: float
    role: str  # who said it: user or assistant


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_FILLER = _pattern(corrections.FILLER)
_FROM_NOW_ON = _pattern(corrections.FROM_NOW_ON)
_RULE = _pattern(corrections.RULE)
_SWAP = _pattern(corrections.SWAP)
_FACT = _pattern(corrections.FACT)
_OBJECTION = _pattern(corrections.OBJECTION)
# A request that follows a lesson in the same sentence is cut off.
_REQUEST = _pattern(r"(?:[,;]| [—–-]) (?:so |and )?(?:(?:can|could|would) you|please)\b.*")
_WHEN = _pattern(r"(?<=decided) (?:yesterday|today)\b|(?<=agreed) (?:yesterday|today)\b")
_WARNING = _pattern(
    r"(?:(?:one |a |the |important )?(?:gotcha|pitfall)(?: is that| here(?=:)|(?=:))"
    r"|(?:watch out|beware|heads[ -]up|(?:be )?careful)(?: that|(?= ?[:,—–-])))[:,—– -]+"
)
_FINDING = _pattern(
    r"(?:(?:it )?turns out(?: that)?|i (?:found|discovered|learn(?:ed|t)) that"
    r"|note(?: that|(?=:))|(?:important|warning|caveat)(?=:)"
    r"|(?:the )?(?:root cause|problem|issue|catch)(?: (?:is|was)(?: that|(?=:))|(?=:)))[:, ]+"
)
_DECISION = _pattern(r"decision: +")
_DECIDED = _pattern(
    r"(?:we|the team)(?:'ve| have| has)? "
    r"(?:decided|agreed|chose|chosen|settled on|standardi[sz]ed)\b"
    r"|we(?:'ve| have)? (?:switched|moved|migrated) from \S.* to \S"
    r"|(?:we(?:'re| are) going with|(?:let's|we'll|we will) (?:go with|use|stick with|switch to))"
    r" .{3,}\b(?:because|since|instead of|rather than|over)\b"
)
# How something behaves, as opposed to what happened once.
_CONSTRAINT = _pattern(
    r"\b(?:silently|unless|otherwise|must|requires|only (?:works|accepts|supports|runs|reads)"
    r"|(?:does not|doesn't|do not|don't) (?:support|work|retry|accept|reload|run)|cannot|ignores"
    r"|rejects|truncates|swallows|expires?|caches|(?:fails?|hangs?|breaks?) (?:if|when|without))\b"
)
_TRAP = _pattern(
    r"\bsilently (?:[a-z]+s|fail|drop|ignore)\b|\b(?:fails?|hangs?|breaks?) unless\b"
    r"|\b(?:must|ha(?:ve|s) to|needs? to) .+ (?:before|first|after)\b.*"
    r"\b(?:or|otherwise) .*\b(?:fails?|hangs?|breaks?|crash(?:es)?)\b"
)
# A sentence that matches this is never a lesson.
_DISQUALIFIERS = _pattern(
    # For one occasion
    r"\b(?:for now|right now|this time|today|tomorrow|yesterday|tonight|for the moment|temporar\w+"
    r"|just (?:this|for)|line \d+|option \w"
    r"|(?:first|second|third|last|other) (?:one|option|approach)"
    # Unsure, or about the speakers
    r"|maybe|perhaps|might|probably|seems?|whether|i|me|my|your|let me|you (?:said|asked|were)"
    # Pointing at something that the entry would not have
    r"|(?:this|that|these|those) (?:one|file|function|method|test|line|change|pr|branch|task|case"
    r"|bug|error|fix|commit|way|approach|session|chat)s?|above|below|earlier|like (?:this|that)"
    # Quoted from memsync, so not new
    r"|memsync|team(?:'s)? memory|according to|handoff)\b"
    r"|^(?:it|its|this|that|these|those|they|there|he|she|if|what|why|how)\b"
    r"(?! (?:repo|repository|project|codebase|team)\b)"
    r"|^(?:\S+ ){1,4}(?:it|them|this|that|these|those)(?:\W*$| (?:is|in|on|to|with|for|again"
    r"|because|since|like|before|after|instead|when|without)\b)"
    # Logs, code and masked credentials
    r"|[\[\]{}|<>]|(?<!(?-i:[A-Z]))=|\d\d:\d\d:\d\d|\.\w{1,4}:\d|\w(?:error|exception):|[?:;,]\W{0,3}$"
)
_PROGRESS_REPORT = _pattern(
    r"\b(?:now|no longer|was|were|wasn't|had|fixed|new|still|currently|yet)\b"
)
_LOG_LINE = re.compile(
    r"(?:ERROR|WARN|INFO|DEBUG|FATAL|FAIL|E |npm [A-Z]|(?:warning|error|hint): )"
)
_CODE = re.compile(r"`[^`]*`")
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)]) +")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) +")
_NEGATION = _pattern(r"\b(?:not|never|no|don't|doesn't|avoid|instead of|rather than)\b")
_STOP_WORDS = (
    "a an the we you our is are be to of in on for and or that this it with as by at use always "
    "must should do don t doesn not never no avoid instead rather than here repo project have has"
)


def find_lessons(turns: Iterable[Turn]) -> Iterator[Lesson]:
    for turn in turns:
        found = list(_sentences(turn.text))
        if turn.role != "user" or sum(map(len, found)) <= corrections.MAX_PROMPT_CHARS:
            is_objection = bool(_OBJECTION.match(turn.text))
            short = (each for each in found if len(each) <= _MAX_SENTENCE_CHARS)
            yield from filter(None, (_as_lesson(each, turn.role, is_objection) for each in short))


def is_repeat(lesson: Lesson, known: str) -> bool:
    """Returns whether the text `known` already says what the lesson says.

    An assistant rewords what it was told, so half its words are enough. A person may be correcting
    the entry, so a changed number or negation makes their lesson new.
    """
    own = set(_content_terms(lesson.text))
    for passage in (known[:600], *_sentences(known)):
        other = set(_content_terms(passage))
        shared = len(own & other)
        if lesson.role != "user":
            if shared >= 2 and 2 * shared >= min(len(own), max(len(other), 5)):
                return True
        elif (
            shared >= 0.8 * len(own)
            and _negated_terms(lesson.text) == _negated_terms(passage)
            and not any(term[0].isdigit() for term in own - other)
        ):
            return True
    return False


def _as_lesson(sentence: str, role: str, is_objection: bool) -> Lesson | None:
    text = _WHEN.sub("", _strip_prefix(_FILLER, sentence))
    text = _REQUEST.sub("", text) if role == "user" else text
    cue = next((c for c in (_FROM_NOW_ON, _WARNING, _FINDING, _DECISION) if c.match(text)), None)
    text = _strip_prefix(_FILLER, _strip_prefix(cue, text)) if cue else text
    words, is_user = _CODE.sub("CODE", text), role == "user"
    least = 1 if text.lower().startswith("we use ") else 2  # a tool's name says enough
    if len(text.split()) < 3 or len(_content_terms(text)) < least or _DISQUALIFIERS.search(words):
        return None
    if _LOG_LINE.match(sentence) or (not is_user and _PROGRESS_REPORT.search(words)):
        return None
    if cue is _DECISION or (_DECIDED.match(words) and (is_user or words.startswith("We decided"))):
        kind, rule, confidence = "decision", "decision", 0.8
    elif cue is _WARNING or (cue and _CONSTRAINT.search(words) and not _RULE.match(words)):
        kind, rule, confidence = "gotcha", "gotcha", 0.7
    elif is_user and (
        cue is _FROM_NOW_ON or _RULE.match(words) or (is_objection and _SWAP.match(words))
    ):
        kind, rule, confidence = "rule", "correction", 0.8
    elif _TRAP.search(words) or (is_user and is_objection and _FACT.match(words.rstrip(".!"))):
        kind, rule, confidence = "gotcha", "gotcha", 0.6
    else:
        return None
    return Lesson(_as_sentence(text), kind, rule, confidence if is_user else confidence - 0.2, role)


def _as_sentence(text: str) -> str:
    """Adds a full stop, and capitalises a common first word, but never a name such as `pnpm`."""
    if text.split()[0] in f"{_STOP_WORDS} all every don't let's we're we'll we've".split():
        text = text[0].upper() + text[1:]
    return text.rstrip(".! ") + "."


def _strip_prefix(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return text[found.end() :] if found else text


def _sentences(text: str) -> Iterator[str]:
    """Yields the sentences of prose, and skips code, quotations, headings and tables."""
    for line in lines_outside_fences(text):
        if not line.startswith(("    ", "\t")):
            line = _strip_prefix(
                _BULLET, " ".join(line.replace("**", "").replace("’", "'").split())
            )
            if not line.startswith((">", "#", "|", "$", "/", '"', "“", "+")):
                yield from _SENTENCE_BREAK.split(line)


def _content_terms(text: str) -> list[str]:
    plain = set(terms(_STOP_WORDS + " don't doesn't"))
    return [term for term in terms(text) if term not in plain]


def _negated_terms(text: str) -> set[str]:
    """Returns the first content word after each negation."""
    return {term for part in _NEGATION.split(text)[1:] for term in _content_terms(part)[:1]}
