"""Finds the code that a task's words point to: the first seeds of a packet.

BM25 over symbols and over files makes a shortlist. Each symbol on it is then weighed by a few kinds
of evidence, and a softmax turns the sums into chances. `benchmarks.weights` fits the weights.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from heapq import nlargest
from typing import NamedTuple

from memsync.code import postings
from memsync.code.facts import CALLABLE, WHOLE_FILE, Symbol
from memsync.code.postings import IN_NAME, TRAITS, UNIT_SHIFT, UNITS, words
from memsync.code.roles import is_test
from memsync.code.view import CodeView
from memsync.context.candidates import Candidate, Spot
from memsync.context.task import Task
from memsync.search.scoring import exact_rarity

K1, B, TYPICAL_LENGTH, NAME_BONUS = 0.8, 0.6, 120, 2
MAX_TERMS = 32
SHORTLIST_SIZE, FILES_IN_FULL, MAX_SYMBOLS_PER_FILE = 250, 3, 200


class Evidence(NamedTuple):
    """The features by which a shortlisted symbol is scored."""

    score: float  # BM25, as a share of the best
    rarity: float  # of the task's terms that it has, added up
    in_name: float  # the share of the task's rarity that is in its name
    whole_name: float  # how much of its name the task has
    named: float  # the task spells it out as code
    beside: float  # the score of what holds it, or of the symbol before or after it
    owner: float  # the task names its type
    file_score: float
    in_path: float
    file_named: float
    length: float  # more lines are more places for a change
    test: float
    wanted_test: float
    doc: float  # the length of its doc comment
    wanted_doc: float
    overload: float  # the next symbol has the same name


WEIGHTS = Evidence(3.3, 1.5, 1.7, 1.5, 1, 0.8, 0.8, 1.2, 4.2, 1.1, 0.4, -0.9, 1.9, -0.2, 0.4, -1)
# The weights are fitted on functions. Other units are needed less often, and for their shape.
_NON_FUNCTION_PENALTY = -1.3


class _Term(NamedTuple):
    word: str
    rarity: float
    units: dict[int, int]  # traits, by the file's number times UNITS plus the unit


def match(view: CodeView, task: Task, within: str = "") -> dict[Spot, Candidate]:
    """Returns candidates whose worth adds up to 1. Paths under `within` get places of their own."""
    sums = {
        spot: (sum(map(float.__mul__, map(float, WEIGHTS), evidence)) + _penalty(view, spot), why)
        for spot, evidence, why in shortlist(view, task, within)
    }
    top = max((total for total, _ in sums.values()), default=0)
    whole = sum(math.exp(total - top) for total, _ in sums.values())
    return {spot: Candidate(math.exp(n - top) / whole, why) for spot, (n, why) in sums.items()}


def shortlist(view: CodeView, task: Task, within: str) -> Iterator[tuple[Spot, Evidence, str]]:
    """Yields each likely symbol or file, with its evidence and the reason to show for it."""
    terms = _terms(view, task)
    scores, files = _scores(terms), _file_scores(view, terms)
    if not scores:
        return
    best, best_file = max(scores.values()), max(files.values())
    rarities = sum(term.rarity for term in terms)
    for key in _shortlisted(view, task, scores, files, within):
        number, unit = divmod(key, UNITS)
        path = view.file_list.paths[number]
        symbols = view.symbols(path)
        held = [(term, term.units[key]) for term in terms if key in term.units]
        in_path = [t for t in terms if t.units.get(number * UNITS, 0) & IN_NAME]
        symbol = symbols[unit - 1] if unit else None
        own = set(words(symbol.name.replace("_", " "))) if symbol else set()
        tests = is_test(path) or (unit > 0 and _is_inline_test(symbols, unit - 1))
        doc = math.log(1 + len(symbol.doc) / 20) if symbol else 0
        evidence = Evidence(
            score=scores.get(key, 0) / best,
            rarity=sum(term.rarity for term, _ in held) / 10,
            in_name=sum(t.rarity for t, traits in held if unit and traits & IN_NAME) / rarities,
            whole_name=len(own & task.words.keys()) / (len(own) or 1),
            named=bool(symbol and symbol.name in task.names),
            beside=max(scores.get(number * UNITS + n, 0) for n in _adjacent_units(symbols, unit))
            / best,
            owner=bool(symbol and symbol.owner.lower() in task.plain),
            file_score=files[number] / best_file,
            in_path=sum(term.rarity for term in in_path) / rarities,
            file_named=_is_named(path, task),
            length=math.log(symbol.end_line - symbol.start_line + 1) if symbol else 2,
            test=tests and not task.about_tests,
            wanted_test=tests and task.about_tests,
            doc=doc,
            wanted_doc=doc * task.about_docs,
            overload=bool(symbol and any(s.name == symbol.name for s in symbols[unit : unit + 1])),
        )
        matched = dict.fromkeys(term.word for term in [t for t, _ in held] or in_path)
        said = ", ".join([*matched][:4])
        why = f"matches {said}" if held else "is in a file that matches the task"
        yield Spot(path, unit - 1), evidence, "is named in the task" if evidence.named else why


def _terms(view: CodeView, task: Task) -> list[_Term]:
    """Returns the task's terms that the code has, the rarest first."""
    total = sum(view.file_list.units)
    shards = {term: list(view.postings(term)) for term in task.words}
    holders = {term: sum(len(some) for _, some in found) for term, found in shards.items()}
    return [
        _Term(
            task.words[term],
            exact_rarity(holders[term], total),
            {
                first * UNITS + (posting >> UNIT_SHIFT): posting & TRAITS
                for first, some in shards[term]
                for posting in some
            },
        )
        for term in sorted(filter(holders.get, holders), key=lambda t: (holders[t], t))[:MAX_TERMS]
    ]


@cache
def _impact(traits: int) -> float:
    count = postings.count_of(traits) + NAME_BONUS * (traits & IN_NAME)
    return count / (count + K1 * (1 - B + B * postings.length_of(traits) / TYPICAL_LENGTH))


def _scores(terms: list[_Term]) -> dict[int, float]:
    scores: dict[int, float] = defaultdict(float)
    for _, rarity, units in terms:
        for key, traits in units.items():
            scores[key] += rarity * _impact(traits)
    return scores


def _file_scores(view: CodeView, terms: list[_Term]) -> dict[int, float]:
    """Scores files by BM25, counting a term once for each symbol that has it."""
    scores: dict[int, float] = defaultdict(float)
    units = view.file_list.units
    for term in terms:
        counts = Counter([key // UNITS for key in term.units])
        for number, count in counts.items():
            count += 4 * (term.units.get(number * UNITS, 0) & IN_NAME)
            damping = K1 * (0.7 + 0.3 * (units[number] - 1) / 30)
            scores[number] += term.rarity * count / (count + damping)
    return scores


def _shortlisted(
    view: CodeView, task: Task, scores: dict[int, float], files: dict[int, float], within: str
) -> set[int]:
    paths = view.file_list.paths

    def top(found: dict[int, float], size: int, most: int) -> list[int]:
        """Breaks ties by path, since numbers depend on the order in which files were indexed."""
        least = nlargest(most, found.values())[-1] if found else 0
        kept = [key for key, score in found.items() if score >= least]
        return sorted(kept, key=lambda k: (-found[k], paths[k // size], k % size))[:most]

    both = {key: score + files[key // UNITS] / 2 for key, score in scores.items()}
    chosen = set(top(both, UNITS, SHORTLIST_SIZE))
    if within:
        inside = {number for number in files if paths[number].startswith(within)}
        chosen.update(top({k: v for k, v in both.items() if k // UNITS in inside}, UNITS, 100))
    for number in top(files, 1, FILES_IN_FULL):
        units = min(view.file_list.units[number] - 1, MAX_SYMBOLS_PER_FILE) + 1
        chosen.update(range(number * UNITS, number * UNITS + units))
    for name in sorted(task.names)[:MAX_TERMS]:
        for path in view.defining(name)[:10]:
            symbols, first = view.symbols(path)[: UNITS - 1], view.file_list.numbers[path] * UNITS
            chosen.update([first + n for n, s in enumerate(symbols, 1) if s.name == name][:10])
    return chosen


def _adjacent_units(symbols: tuple[Symbol, ...], unit: int) -> tuple[int, ...]:
    return (symbols[unit - 1].parent + 1, unit - 1, unit + 1) if unit else (1,)


def _is_named(path: str, task: Task) -> bool:
    stem = path.rpartition("/")[2].partition(".")[0].lower()
    return stem.replace("-", "_") in task.plain or f"/{path}".endswith(
        tuple(f"/{each}" for each in task.paths)
    )


def _is_inline_test(symbols: tuple[Symbol, ...], number: int) -> bool:
    symbol = symbols[number]
    return symbol.owner in ("tests", "test") or symbol.name.startswith("test_")


def _penalty(view: CodeView, spot: Spot) -> float:
    symbols = view.symbols(spot.path)
    is_function = spot.number != WHOLE_FILE and symbols[spot.number].kind in CALLABLE
    return 0 if is_function else _NON_FUNCTION_PENALTY
