"""Reads a text as claims: what each sentence is about, whether it denies it, and with what values.

Pure, and no grammar: a sentence that it misreads should match nothing rather than the wrong thing.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from memsync.brain import fences
from memsync.search import lexicon
from memsync.search.analysis import fold, stems
from memsync.search.lexicon import CHOOSING, FILLERS, NEGATIONS, QUALIFIERS, RIVALS, UNITS

MAX_CLAIMS = 200
_MAX_SENTENCE = 80  # words

_HAN = "\u3400-\u9fff"
_BREAK = re.compile(r"[.!?](?:\s|$)|[;。]|\s(?:because|but|[-–—]{1,2})\s")
_ITEM = re.compile(r"\s*+(?:[-*+]|\d++[.)])\s")
_WORD = re.compile(r"\d{1,3}(?:,\d{3}){1,5}+(?!\d)|[#@]?\w++(?:[-./+]++\w++)*+[+#]*+|[,:%]")
_NUMBER = re.compile(r"v?(\d{1,15}(?:[.,:-]\d{1,15}){0,5})-?([a-z]*)\+?")
_NAME = re.compile(r"[\d_./@#]|.[A-Z]")
_STATUS = re.compile(r"4(0[1-9]|1\d|2[2-9])s?|50[1-4]s?")


class Claim(NamedTuple):
    topic: tuple[str, ...]  # distinct terms, in the order written
    denied: bool
    values: tuple[tuple[str, str], ...]  # a dimension and an amount or choice
    conditions: tuple[str, ...]  # the terms of the topic that say where or when
    alone: bool  # it needs no earlier sentence to be understood
    text: str


class ParsedText(NamedTuple):
    terms: tuple[str, ...]  # of the whole text, code included
    names: tuple[str, ...]  # the terms that are identifiers, labels or proper nouns
    claims: tuple[Claim, ...]


def read(text: str) -> ParsedText:
    """Extracts the terms, names and claims of a text."""
    terms: dict[str, None] = {}
    names: dict[str, None] = {}
    claims: list[Claim] = []
    for sentence, leads, is_prose in _sentences(text):
        written = _words(sentence)
        words = _mark_labels(written)
        names |= {
            _term(word): None
            for at, (word, raw) in enumerate(zip(words, written, strict=True))
            if not (raw.islower() and raw.isalpha())  # as most are, and no name is
            and _is_content(word)
            and (_NAME.search(raw) or (at and raw[0].isupper()))
        }
        if is_prose and len(words) <= _MAX_SENTENCE and len(claims) < MAX_CLAIMS:
            alone = leads and lexicon.PRONOUNS.isdisjoint(words[:2])
            for side in _split_contrast(words):
                if (claim := _claim(side, alone, sentence)).topic or claim.values:
                    claims.append(claim)
                    terms |= dict.fromkeys(claim.topic)
        else:
            terms |= dict.fromkeys(map(_term, filter(_is_content, words)))
    return ParsedText(tuple(terms), tuple(name for name in names if name in terms), tuple(claims))


def choice(claim: Claim) -> tuple[int, frozenset[str]] | None:
    """Returns the row of alternatives and the purpose of a claim like "use Redis for caching"."""
    rows = _alternatives()
    if claim.denied or len(named := rows.keys() & claim.topic) != 1 or len(claim.topic) < 2:
        return None
    words = [word.lower() for word in _words(claim.text)]
    chosen = {_term(after) for word, after in pairwise(words) if word in CHOOSING}
    if named.isdisjoint(chosen) or not {"also", "can", "may", "could"}.isdisjoint(words):
        return None
    purpose = frozenset(claim.topic) - named
    return (rows[named.pop()], purpose) if claim.conditions or "as" in words else None


@cache
def _alternatives() -> dict[str, int]:
    return {_term(name): n for n, row in enumerate(lexicon.ALTERNATIVES) for name in row.split()}


def _sentences(text: str) -> Iterator[tuple[str, bool, bool]]:
    """Yields each sentence, whether it opens a paragraph or bullet, and whether it is prose."""
    blocks: list[tuple[list[str], bool, bool]] = []
    is_open = introduced = False
    for line, fenced, goes_on in fences.marked(fold(text)):
        bare, item = line.strip(), _ITEM.match(line)
        if fenced != goes_on or not bare:
            is_open = False
        elif fenced or bare.startswith(("|", "# ", "##")):
            blocks.append(([bare], False, False))
            is_open = False
        elif is_open and not item:
            blocks[-1][0].append(bare)
        else:
            # What "Never:" or "In tests:" introduces cannot be read by itself, nor can a step.
            introduced = bool(item and blocks) and (introduced or blocks[-1][0][-1].endswith(":"))
            leads = not introduced and not (item and (line[0] in " \t" or bare[0].isdigit()))
            blocks.append(([line[item.end() :] if item else bare], leads, True))
            is_open = True
    for lines, leads, is_prose in blocks:
        for at, sentence in enumerate(_BREAK.split(" ".join(lines))):
            if sentence := sentence.strip():
                yield sentence, leads and not at, is_prose


def _words(sentence: str) -> list[str]:
    if not sentence.isascii():
        sentence = sentence.replace("’", "'")
        if max(sentence) >= "\u3040":
            sentence = _add_spaces(sentence)
    if "'" in sentence:
        sentence = re.sub(r"(?i)(?:\bca|\bwo)?n't\b", " not", sentence)
        sentence = re.sub(r"'(?:s|re|ve|ll)\b", "", sentence)
    return _WORD.findall(sentence)


def _add_spaces(sentence: str) -> str:
    """Splits Chinese and Japanese into words: one for each Han character, none for hiragana."""
    contrast, known, pieces = _unspaced_patterns()
    sentence = re.sub("ないといけない|はいけません|はならない", _replace_negation, sentence)
    sentence = contrast.sub(r" use \2 instead of \1 , ", sentence)
    sentence = re.sub(r"(?<=\d) ?分(?![钟鐘間])", " minutes ", sentence)
    sentence = known.sub(lambda found: f" {lexicon.TRANSLATED[found[0]]} ", sentence)
    return pieces.sub(lambda found: f" {found[1] or ''} ", sentence)


def _replace_negation(found: re.Match[str]) -> str:
    return " " if found[0].startswith("ない") else " not "


@cache
def _unspaced_patterns() -> tuple[re.Pattern[str], ...]:
    noun = f"([-A-Za-z0-9_ァ-ー{_HAN}]{{1,30}}+)"
    return (
        re.compile(f"{noun} ?(?:ではなく|の代わりに)[、 ]?{noun}"),
        re.compile("|".join(sorted(lexicon.TRANSLATED, key=len, reverse=True))),
        re.compile(f"([{_HAN}]|[ァ-ー]+)|[ぁ-ゟ]+"),
    )


def _mark_labels(written: list[str]) -> list[str]:
    """Lowers case, and puts # before labels such as the A of "service A" or the 2 of "shard 2"."""
    words = [word.lower() for word in written]
    for at, word in enumerate(words):
        if not (word[0].isdigit() or (at and written[at] == "A")):
            continue
        before, after = words[at - 1] if at else "", words[at + 1] if at + 1 < len(words) else ""
        if word == "a" or (after not in UNITS and _is_label(word, words[0], before, after, at)):
            words[at] = "#" + word
    return words


def _is_label(word: str, first: str, before: str, after: str, at: int) -> bool:
    if _STATUS.fullmatch(word) and (word[-1] == "s" or before in ("retry", "on", "http", "a")):
        return True
    if word[-1].isalpha():
        return False
    is_verb = after in (":", "must", "should") or (after[-1:] == "s" and after not in RIVALS)
    is_subject = at == 1 and is_verb and _is_content(before) and before not in lexicon.MEASURING
    return before in lexicon.NUMBERED or is_subject or (at <= 2 and first in QUALIFIERS)


def _split_contrast(words: list[str]) -> list[list[str]]:
    """ "Use X, not Y" makes two claims: "use X" and "not use Y"."""
    for at, word in enumerate(words):
        if word not in ("instead", "rather", "over", "not", "never") or not at:
            continue
        verb = next((n for n in range(at) if words[n] in CHOOSING), None)
        left, right = words[:at], words[at + 1 + (word in ("instead", "rather")) :]
        if word == "over" and (verb is None or words[verb].startswith("us")):
            continue
        if word in ("not", "never") and (
            left[-1] in FILLERS - {"and"} or (verb is None and left[-1] != ",")
        ):
            continue
        rejected = list(takewhile(_is_in_phrase, right))
        size = sum(map(_is_content, rejected))
        if verb is not None and (chosen := list(takewhile(_is_in_phrase, left[verb + 1 :]))):
            start, end = verb + 1, verb + 1 + len(chosen)
        else:
            content = (n for n in reversed(range(at)) if _is_content(left[n]))
            start, end = min(islice(content, size), default=at), at
        if size and any(map(_is_content, left)):
            rest = right[len(rejected) :]
            return [left + rest, ["not", *left[:start], *rejected, *left[end:], *rest]]
    return [words]


def _is_in_phrase(word: str) -> bool:
    return word != "," and word not in QUALIFIERS


def _is_content(word: str) -> bool:
    return word not in FILLERS and word not in NEGATIONS and word not in ",:%"


def _claim(words: list[str], alone: bool, text: str) -> Claim:
    topic: dict[str, None] = {}
    values: list[tuple[str, str]] = []
    conditions: list[str] = []
    denied = qualified = is_unit = False
    for word, after in zip(words, [*words[1:], ""], strict=False):
        if is_unit:
            is_unit = False
        elif term := _subject(word):
            topic[term] = None
            if qualified:
                conditions.append(term)
        elif word in NEGATIONS:
            denied = not denied
        elif word in QUALIFIERS or word == ",":
            qualified = word != "," and after not in ("all", "every")
        elif word == "after" and after[:1].isdigit():
            continue
        elif word in RIVALS:
            values.append((RIVALS[word], word))
        elif number := _number(lexicon.NUMBERS.get(word, word), after):
            values.append(number[0])
            is_unit = number[1]
    return Claim(tuple(topic), denied, tuple(values), tuple(conditions), alone, text)


@lru_cache(100_000)
def _subject(word: str) -> str:
    """Returns a word's term, or nothing if the word is grammar or a value."""
    is_value = word in RIVALS or _number(lexicon.NUMBERS.get(word, word), "")
    return _term(word) if _is_content(word) and not is_value else ""


def _number(word: str, after: str) -> tuple[tuple[str, str], bool] | None:
    """Returns a dimension and amount (60 s equals 1 minute), and whether `after` is the unit."""
    if not (found := _NUMBER.fullmatch(word)) or (found[2] and found[2] not in UNITS):
        return None
    digits, unit = found[1].replace(",", ""), found[2] or after
    if unit in UNITS and digits.replace(".", "", 1).isdigit():
        dimension, size = UNITS[unit]
        return (dimension, f"{float(digits) * size:.12g}"), not found[2]
    return ("number", digits), False


@lru_cache(100_000)
def _term(word: str) -> str:
    word = lexicon.SYNONYMS.get(word, word)
    return sys.intern("".join(stems(word)) if word.isascii() and word.isalpha() else word)
