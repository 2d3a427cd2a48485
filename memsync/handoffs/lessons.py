"""Turns in, candidate entries out: corrections, decisions and gotchas, found by their wording.

A missed lesson costs little and a useless proposal costs trust, so every doubt is a no.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memsync.handoffs.draft import unfenced
from memsync.handoffs.transcripts import Turn
from memsync.search.analysis import terms

_LONGEST_SENTENCE = 300
_LONGEST_PROMPT = 2000  # more prose than this is a pasted document, or one task's specification


class Lesson(NamedTuple):
    text: str
    kind: str
    rule: str
    confidence: float
    role: str


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_NAME = r"(?!(?:an?|the|my|your|some)\b)[\w`@./+-]+(?: [\w`@./+-]+){0,2}"
_RATHER = r"(?:not|never|instead of|rather than)"
# After "always" or "never" these give an order. Other words make small talk, or a bug report.
_VERBS = (
    "access add allow ask assume avoid await build bump bypass cache call catch change check clean "
    "close commit compare convert copy create declare define delete depend deploy disable do "
    "document drop edit enable escape export expose follow force format generate go handle hard "
    "hardcode ignore import include inject install keep leave lint load lock log make mark merge "
    "mock modify mutate name open override pass pin prefer prefix print publish push put query "
    "raise read rebase regenerate release rely remove rename reset restart retry return reuse run "
    "sanitize save send set share ship sign skip sort specify squash start store swallow tag test "
    "throw touch treat trust update upgrade use validate verify wait wrap write"
)
_FILLER = _pattern(
    r"(?:(?:no|nope|wrong|stop|wait|ok|okay|yes|right|good|thanks|again|fyi|btw)[,.!:;—– -]+"
    r"|(?:that's|that is|this is) (?:wrong|incorrect|not right)[,.!:;—– -]+"
    r"|(?:(?:as|like) i said|i (?:already )?told you)[,:;—– -]+"
    r"|after (?:\w+ ){1,3}?(?=we )|after (?:\w+ ){0,2}\w+, (?=we )"
    r"|(?:actually|also|and|but|so|please|by the way)[, ]+)*"
)
# What is asked for on the strength of a lesson is no part of it.
_REQUEST = _pattern(r"(?:[,;]| [—–-]) (?:so |and )?(?:(?:can|could|would) you|please)\b.*")
_WHEN = _pattern(r"(?<=decided) (?:yesterday|today)\b|(?<=agreed) (?:yesterday|today)\b")
_STANDING = _pattern(
    r"(?:from now on|going forward|in (?:the )?future|as a rule|for future reference"
    r"|remember(?: that|(?=:))|keep in mind(?: that)?|(?:rule|convention)(?=:))[:, ]+"
)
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
_RULE = _pattern(
    r"(?:in (?:this|our) \w+,? )?(?:(?:we|you should|you must|we should|we must) )?"
    rf"(?:always|never|(?:don't|do not) ever) (?:{'|'.join(_VERBS.split())})\b"
    r"|(?:in (?:this|our) \w+,? )?we (?:don't|do not|no longer|only) (?:use|allow|commit|support)\b"
    rf"|(?:we|(?:this|our) (?:repo|repository|project|codebase|team)) "
    rf"(?:use|prefer)s? .+ {_RATHER} "
    r"|in (?:this|our) (?:repo|repository|project|codebase|team),? (?:we|all|every|use)\b"
    rf"|we (?:use|prefer) {_NAME} (?:here|everywhere|in (?:this|our) (?:repo|project|codebase))\b"
    r"|(?:don't|do not|stop) (?:use|using) .+ in (?:this|our) (?:repo|project|codebase)\b"
    r"|remember to .+ (?:(?:after|before) (?:\w+ ){0,2}(?:any|every|each)|whenever)\b"
    rf"|(?:don't|do not) use {_NAME}(?: here| in this \w+)?[,;] (?:we |always )?use {_NAME}"
)
_SWAP = _pattern(rf"use {_NAME},? {_RATHER} {_NAME}|we use {_NAME}")
_FACT = _pattern(rf"(?:the|our) {_NAME} (?:are|[a-z]+s) (?:in )?{_NAME}, not (?:in )?{_NAME}$")
_OBJECTION = _pattern(r"(?:no|nope|wrong|stop|again|that(?:'s| is) (?:wrong|incorrect))\b")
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
_DOUBTS = _pattern(
    # For one occasion
    r"\b(?:for now|right now|this time|today|tomorrow|yesterday|tonight|for the moment|temporar\w+"
    r"|just (?:this|for)|line \d+|option \w"
    r"|(?:first|second|third|last|other) (?:one|option|approach)"
    # Unsure, or about the speakers
    r"|maybe|perhaps|might|probably|seems?|whether|i|me|my|your|let me|you (?:said|asked|were)"
    # Pointing at something that the entry would not have
    r"|(?:this|that|these|those) (?:one|file|function|method|test|line|change|pr|branch|task|case"
    r"|bug|error|fix|commit|way|approach|session|chat)s?|above|below|earlier|like (?:this|that)"
    # Recalled, not learnt
    r"|memsync|team(?:'s)? memory|according to|handoff)\b"
    r"|^(?:it|its|this|that|these|those|they|there|he|she|if|what|why|how)\b"
    r"(?! (?:repo|repository|project|codebase|team)\b)"
    r"|^(?:\S+ ){1,4}(?:it|them|this|that|these|those)(?:\W*$| (?:is|in|on|to|with|for|again"
    r"|because|since|like|before|after|instead|when|without)\b)"
    # Logs, code and masked credentials
    r"|[\[\]{}|<>]|(?<!(?-i:[A-Z]))=|\d\d:\d\d:\d\d|\.\w{1,4}:\d|\w(?:error|exception):|[?:;,]\W{0,3}$"
)
_REPORT = _pattern(r"\b(?:now|no longer|was|were|wasn't|had|fixed|new|still|currently|yet)\b")
_LOGGED = re.compile(r"(?:ERROR|WARN|INFO|DEBUG|FATAL|FAIL|E |npm [A-Z]|(?:warning|error|hint): )")
_CODE = re.compile(r"`[^`]*`")
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)]) +")
_BREAK = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) +")
_NEGATION = _pattern(r"\b(?:not|never|no|don't|doesn't|avoid|instead of|rather than)\b")
_PLAIN = (
    "a an the we you our is are be to of in on for and or that this it with as by at use always "
    "must should do don t doesn not never no avoid instead rather than here repo project have has"
)


def lessons(turns: Iterable[Turn]) -> Iterator[Lesson]:
    for turn in turns:
        found = list(_sentences(turn.text))
        if turn.role != "user" or sum(map(len, found)) <= _LONGEST_PROMPT:
            objects = bool(_OBJECTION.match(turn.text))
            short = (each for each in found if len(each) <= _LONGEST_SENTENCE)
            yield from filter(None, (_lesson(each, turn.role, objects) for each in short))


def repeats(lesson: Lesson, known: str) -> bool:
    """Whether `known` says it already.

    An assistant rewords what it was told, so half its words are enough. A person may be
    correcting the entry, so a changed number or negation makes theirs new.
    """
    own = set(_content(lesson.text))
    for passage in (known[:600], *_sentences(known)):
        other = set(_content(passage))
        shared = len(own & other)
        if lesson.role != "user":
            if shared >= 2 and 2 * shared >= min(len(own), max(len(other), 5)):
                return True
        elif (
            shared >= 0.8 * len(own)
            and _refused(lesson.text) == _refused(passage)
            and not any(term[0].isdigit() for term in own - other)
        ):
            return True
    return False


def _lesson(sentence: str, role: str, objects: bool) -> Lesson | None:
    text = _WHEN.sub("", _after(_FILLER, sentence))
    text = _REQUEST.sub("", text) if role == "user" else text
    cue = next((c for c in (_STANDING, _WARNING, _FINDING, _DECISION) if c.match(text)), None)
    text = _after(_FILLER, _after(cue, text)) if cue else text
    words, is_user = _CODE.sub("CODE", text), role == "user"
    least = 1 if text.lower().startswith("we use ") else 2  # a tool's name says enough
    if len(text.split()) < 3 or len(_content(text)) < least or _DOUBTS.search(words):
        return None
    if _LOGGED.match(sentence) or (not is_user and _REPORT.search(words)):
        return None
    if cue is _DECISION or (_DECIDED.match(words) and (is_user or words.startswith("We decided"))):
        kind, rule, confidence = "decision", "decision", 0.8
    elif cue is _WARNING or (cue and _CONSTRAINT.search(words) and not _RULE.match(words)):
        kind, rule, confidence = "gotcha", "gotcha", 0.7
    elif is_user and (cue is _STANDING or _RULE.match(words) or (objects and _SWAP.match(words))):
        kind, rule, confidence = "rule", "correction", 0.8
    elif _TRAP.search(words) or (is_user and objects and _FACT.match(words.rstrip(".!"))):
        kind, rule, confidence = "gotcha", "gotcha", 0.6
    else:
        return None
    return Lesson(_as_sentence(text), kind, rule, confidence - 0.2 * (not is_user), role)


def _as_sentence(text: str) -> str:
    """Only a plain word gets a capital: `pnpm` or `orders.ts` would become another name."""
    if text.split()[0] in f"{_PLAIN} all every don't let's we're we'll we've".split():
        text = text[0].upper() + text[1:]
    return text.rstrip(".! ") + "."


def _after(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return text[found.end() :] if found else text


def _sentences(text: str) -> Iterator[str]:
    """Of prose alone: no code, quotation, heading or table."""
    for line in unfenced(text):
        if not line.startswith(("    ", "\t")):
            line = _after(_BULLET, " ".join(line.replace("**", "").replace("’", "'").split()))
            if not line.startswith((">", "#", "|", "$", "/", '"', "“", "+")):
                yield from _BREAK.split(line)


def _content(text: str) -> list[str]:
    plain = set(terms(_PLAIN + " don't doesn't"))
    return [term for term in terms(text) if term not in plain]


def _refused(text: str) -> set[str]:
    """The first real word after each negation."""
    return {term for part in _NEGATION.split(text)[1:] for term in _content(part)[:1]}
