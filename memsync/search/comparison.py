"""Decides whether two texts agree or contradict each other. In doubt it says neither."""

import re
from collections.abc import Collection
from typing import NamedTuple

from memsync.search.claims import Claim, ParsedText, choice

NESTED = 0.7  # Jaccard, where one text only adds terms
REWORDED = 0.8  # and where each has terms of its own
SAME_MEANING = 0.85  # cosine
CONTRADICTION_COSINE = 0.75  # a "not" or another number moves a vector too

# What was done twice was done both times.
_EVENT = re.compile(r"(?i)(?:we )?(?:(?:add|updat|upgrad|bump|fix|releas|remov|dropp)ed) ")


class Comparison(NamedTuple):
    relation: str  # duplicate or contradiction
    adds: bool = False  # the second text says all that the first does, and more
    quotes: tuple[str, ...] = ()  # the sentences that clash


def compare(first: ParsedText, second: ParsedText, cosine: float = 0.0) -> Comparison | None:
    """Finds a duplicate or a contradiction. `cosine` is that of the texts' vectors, if known."""
    ours, theirs = set(first.terms), set(second.terms)
    ours_only, theirs_only = ours - theirs, theirs - ours
    swapped = bool(ours_only and theirs_only)
    renamed = swapped and not (
        ours_only.isdisjoint(first.names) and theirs_only.isdisjoint(second.names)
    )
    # The same sentence with one word changed is about another thing, whatever a model says.
    reworded = swapped and not renamed and not _is_template(first.terms, second.terms)
    left = [claim for claim in first.claims if len(ours_only.intersection(claim.topic)) < 2]
    right = [claim for claim in second.claims if len(theirs_only.intersection(claim.topic)) < 2]
    said, said_too = ({_claim_key(claim) for claim in claims} for claims in (left, right))
    right = [claim for claim in right if _claim_key(claim) not in said]
    for one in (claim for claim in left if _claim_key(claim) not in said_too):
        for other in right:
            in_context = not swapped or (one.alone and other.alone)
            if in_context and (
                (_clash(one, other) and _same_topic(one, other)) or _are_rivals(one, other)
            ):
                return Comparison("contradiction", quotes=(one.text, other.text))
    if reworded and cosine >= CONTRADICTION_COSINE and len(first.claims) == len(second.claims) == 1:
        one, other = first.claims[0], second.claims[0]
        if _clash(one, other) and bool(one.conditions) == bool(other.conditions):
            return Comparison("contradiction", quotes=(one.text, other.text))
    if _are_exchanged(first.terms, second.terms):
        return None
    if not theirs_only and _repeats(second, said):
        return Comparison("duplicate")
    if not ours_only and _repeats(first, said_too):
        return Comparison("duplicate", adds=True)
    if (
        renamed
        or not (ours and theirs)
        or _values_and_denials(first) != _values_and_denials(second)
    ):
        return None
    overlap = len(ours & theirs) / len(ours | theirs)
    if not swapped:
        is_close = overlap >= NESTED or cosine >= SAME_MEANING
        is_close = is_close and not any(term[0] == "#" for term in ours_only | theirs_only)
        return Comparison("duplicate", adds=bool(theirs_only)) if is_close else None
    same_subject = first.terms[:3] == second.terms[:3]
    if (overlap >= REWORDED and same_subject) or (reworded and cosine >= SAME_MEANING):
        return Comparison("duplicate")
    return None


def _claim_key(claim: Claim) -> tuple[object, ...]:
    return frozenset(claim.topic), claim.denied, claim.values


def _repeats(text: ParsedText, said: Collection[tuple[object, ...]]) -> bool:
    is_enough = any(len(claim.topic) + len(claim.values) > 1 for claim in text.claims)
    return is_enough and all(_claim_key(claim) in said for claim in text.claims)


def _values_and_denials(text: ParsedText) -> tuple[object, ...]:
    values = sorted(value for claim in text.claims for value in claim.values)
    return values, sum(claim.denied for claim in text.claims)


def _is_template(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """Says whether two texts differ only by a term or two in one place."""
    shared = set(ours) & set(theirs)
    shapes = []
    for terms in (ours, theirs):
        own = [at for at, term in enumerate(terms) if term not in shared]
        shapes.append((terms[: own[0]], terms[own[-1] + 1 :], len(own) <= 2))
    return shapes[0] == shapes[1] and shapes[0][2]


def _are_exchanged(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """Says whether two terms swap places, as in "web calls billing" and "billing calls web"."""
    if len(ours) != len(theirs):
        return False
    at = [n for n, term in enumerate(ours) if term != theirs[n]]
    return (
        len(at) == 2
        and at[1] - at[0] > 1
        and [ours[n] for n in at] == [theirs[n] for n in at[::-1]]
    )


def _clash(one: Claim, other: Claim) -> bool:
    if _EVENT.match(one.text) and _EVENT.match(other.text):
        return False
    ours, theirs = sorted(one.values), sorted(other.values)
    if one.denied != other.denied:
        return ours == theirs
    same_dimensions = [name for name, _ in ours] == [name for name, _ in theirs]
    is_one_of_many = one.denied or "support" in one.topic
    return ours != theirs and same_dimensions and not is_one_of_many


def _are_rivals(one: Claim, other: Claim) -> bool:
    if len(set(one.topic) ^ set(other.topic)) != 2 or one.values != other.values:
        return False
    return (settled := choice(one)) is not None and settled == choice(other)


def _same_topic(one: Claim, other: Claim) -> bool:
    """Compares topics, allowing one extra word unless it makes an exception, like "in tests"."""
    short, long = sorted((one, other), key=lambda claim: len(claim.topic))
    extra = set(long.topic).difference(short.topic)
    if len(extra) != len(long.topic) - len(short.topic):
        return False
    if not extra:
        return bool(short.topic) or all(" " in name for name, _ in one.values)
    is_label = any(term[0] == "#" for term in extra)
    return len(extra) == 1 < len(short.topic) and extra.isdisjoint(long.conditions) and not is_label
