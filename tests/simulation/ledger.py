"""The oracle: what each person saw and wrote, and what any replica may therefore show.

It knows sets of lines, and nothing of diffs, bases or the order of a merge. In a simulation no
two lines of a text are equal, so a line can be followed by its words alone.
"""

from collections import Counter, defaultdict
from typing import NamedTuple


class Broken(AssertionError):
    """A promise that does not hold."""

    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


class Shown(NamedTuple):
    """An entry as a replica shows it."""

    texts: tuple[str, ...]  # one, or each version of a conflict
    active: bool
    disputed: bool

    @property
    def lines(self):
        return {line for text in self.texts for line in text.split("\n")}


class Ledger:
    def __init__(self):
        self.added = defaultdict(list)  # entry: (line, the receipt of the write that added it)
        self.removed = defaultdict(set)  # by a write whose author had the line before them
        self.shelved = defaultdict(set)  # seen by someone who archived the entry
        # A resolve or an import may outvote a removal. So may an edit made while a revision is
        # still on its way: an older one then passes for a head, and its author sees its lines.
        self.upheld = defaultdict(set)
        self.resolves = set()

    def wrote(self, entry, receipt, saw, left, *, upholds=False):
        self.added[entry] += [(line, receipt) for line in left - saw]
        self.removed[entry] |= saw - left
        self.upheld[entry] |= left if upholds else set()

    def resolved(self, entry, revision, saw, left):
        """Picking among versions adds no line, so one that it makes up counts as invented."""
        self.wrote(entry, None, saw, left & saw, upholds=True)
        self.resolves.add(revision)

    def archived(self, entry, saw):
        self.shelved[entry] |= saw

    def check(self, entries, holds=lambda receipt: True):
        """`holds` says whether the replica that shows `entries` has received a write."""
        for entry, shown in entries.items():
            for text in shown.texts:
                if doubled := [line for line, n in Counter(text.split("\n")).items() if n > 1]:
                    raise Broken("doubled", f"{doubled} in {entry}")
            if invented := shown.lines - {line for line, _ in self.added[entry]}:
                raise Broken("invented", f"{invented} in {entry}")
        for entry, added in self.added.items():
            owed = {line for line, receipt in added if holds(receipt)} - self.removed[entry]
            shown = entries.get(entry, Shown((), True, False))
            if lost := owed - shown.lines:
                raise Broken("lost", f"{lost} from {entry}")
            if not shown.active and (buried := owed - self.shelved[entry]):
                raise Broken("buried", f"{buried} went into the archive unseen, with {entry}")

    def check_removals(self, entries):
        """Once everything has arrived: a line that was added once and removed stays away."""
        for entry, shown in entries.items():
            times = Counter(line for line, _ in self.added[entry])
            gone = {line for line in self.removed[entry] - self.upheld[entry] if times[line] == 1}
            if not shown.disputed and (revived := gone & shown.lines):
                raise Broken("revived", f"{revived} in {entry}")

    def check_resolves(self, entry, shown, parents, text_of):
        """Those who settled a conflict differently are in conflict. Says if that is so here."""
        heads = set(parents) - {parent for named in parents.values() for parent in named}
        if len(heads) != 2 or len({text_of(head) for head in heads}) != 2:
            return False
        one, other = (ancestry(parents, head) & self.resolves for head in heads)
        opposed = bool(one - other and other - one)
        if opposed and not shown.disputed:
            raise Broken("guessed", f"between two resolves of {entry}")
        return opposed


def has_gap(parents):
    return any(parent not in parents for named in parents.values() for parent in named)


def ancestry(parents, revision):
    found, waiting = set(), [revision]
    while waiting:
        if (each := waiting.pop()) in parents and each not in found:
            found.add(each)
            waiting += parents[each]
    return found


def rewritten(random, lines, fresh, used=()):
    """The lines after one or two changes, each of a sort that a person makes."""
    lines = list(lines)
    for _ in range(random.choice((1, 1, 1, 2))):
        at, roll = random.randrange(len(lines)), random.random()
        if roll < 0.3:
            lines[at] = fresh()
        elif roll < 0.45 and len(lines) > 1:
            del lines[at]
        elif roll < 0.52:
            line = lines.pop(at)
            lines.insert(random.randint(0, len(lines)), line)
        elif roll < 0.6 and (absent := [line for line in used if line not in lines]):
            lines.insert(random.choice((at, len(lines))), random.choice(absent))
        else:
            lines.insert(random.choice((at, len(lines))), fresh())
    return lines
