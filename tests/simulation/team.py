"""Five replicas on real stores, doing seeded random work over an unreliable network."""

import itertools
import os
import shutil
from collections import Counter, defaultdict
from random import Random
from unittest import mock

from memsync.log.chains import Log
from memsync.log.record import decode
from memsync.log.store import Store
from memsync.project.home import Home
from memsync.sync.replica import Replica
from memsync.sync.session import Session
from tests.kit import Person, exchange, git
from tests.simulation.ledger import Broken, Ledger, Shown, has_gap, rewritten

NAMES = ("ana", "ben", "cho", "dev", "eli")
STEPS = 110
# Each action is a method of Run, chosen this often.
WEIGHTS = {
    "add": 4,
    "edit": 24,
    "edit_alike": 4,
    "archive": 5,
    "resolve": 7,
    "resolve_oppositely": 4,
    "import_file": 7,
    "copy_store": 2,
    "sync": 14,
    "sync_cut_short": 10,
    "deliver_shuffled": 16,
}


def seeds(quick):
    """MEMSYNC_SEEDS is how many to run."""
    return range(int(os.environ.get("MEMSYNC_SEEDS", quick)))


def found_team(folder):
    """Five people who joined through bundles. Every run starts from a copy of their stores."""
    people = [Person(name, folder / name / "home", folder / name / "repo") for name in NAMES]
    for person in people:
        person.repo.mkdir(parents=True)
        git(person.repo, "init", "-q", "--template=")
    invite = people[0].init().brain.invite().invite
    people[0].brain.bundle(folder / "team.bundle")
    for person in people[1:]:
        person.join(invite, folder / "team.bundle")
    return people


class Clone(Person):
    """A copy of someone's data folder, with their store and device key, used in their checkout."""

    def __init__(self, original, home):
        super().__init__(original.name, home, original.repo)
        shutil.copytree(original.home, home, ignore=shutil.ignore_patterns(original.store.name))
        Store(original.store).copy_to(self.store)
        self.last_import = getattr(original, "last_import", None)
        self.brain = self.open()
        self._replica = Replica(Store(self.store), Home(self.home).device())

    @property
    def replica(self):
        """Ready to send all that was written in it."""
        self._replica.release()
        return self._replica

    def entries(self):
        return {e.id: e for e in sorted(self.brain.list(all=True), key=lambda entry: entry.id)}

    def lacks(self, entry):
        """Whether a revision of it has yet to arrive, though a later one is here."""
        return has_gap({version.rev: version.parents for version in self.brain.history(entry.id)})

    def records(self):
        with self.replica.store.read() as txn:
            log = Log(txn)
            return [log.get(number).id for number in range(1, log.last + 1)]


def shown(entry):
    texts = tuple(version.text for version in entry.versions if version.id == entry.id)
    return Shown(texts or (entry.text,), entry.status == "active", entry.disputed)


class Run:
    def __init__(self, team, folder, seed):
        self.random, self.ledger, self.met = Random(seed), Ledger(), Counter()
        self._folders = (folder / str(number) for number in itertools.count())
        self._lines = (f"line {number}" for number in itertools.count())
        self.people = [Clone(person, next(self._folders)) for person in team]
        self.set_aside = []  # stores that gave way to a copy; their work still has to arrive
        self.first_texts = []
        self.imports = {}  # receipt: the file's lines
        self._clock = Random(seed)

    def play(self):
        """Raises Broken, or returns how often each situation came up."""
        # Clocks are wrong by days, in either direction.
        with mock.patch("memsync.log.author.now", lambda: 10**12 + self._clock.randrange(10**9)):
            self.add(self.people[0])
            self.sync_all()
            for action in self.random.choices([*WEIGHTS], [*WEIGHTS.values()], k=STEPS):
                getattr(self, action)(self.random.choice(self.people))
        self.sync_all()
        self.check_the_end()
        return self.met

    def fresh(self):
        return next(self._lines)

    def other_than(self, person):
        return self.random.choice([each for each in self.people if each is not person])

    def pick(self, person, wanted):
        entries = [entry for entry in person.entries().values() if wanted(entry)]
        return self.random.choice(entries) if entries else None

    def note(self, person, entry, saw, left, **how):
        self.ledger.wrote(entry, person.records()[-1], set(saw), set(left), **how)

    def add(self, person):
        if len(self.first_texts) < 2:
            self.first_texts.append([self.fresh() for _ in range(6)])
        lines = self.random.choice(self.first_texts)
        added = person.brain.add("\n".join(lines))
        if added.action == "added":
            self.met["add"] += 1
            self.met["one entry added twice"] += bool(self.ledger.added[added.entry.id])
            self.note(person, added.entry.id, (), lines)

    def edit(self, person):
        if entry := self.pick(person, _editable):
            self.write(person, entry, rewritten(self.random, entry.text.split("\n"), self.fresh))
            self.met["edit"] += 1

    def write(self, person, entry, lines):
        text = "\n".join(lines)
        if person.brain.edit(entry.id, text=text).text != text:
            raise Broken("lost", f"an edit of {entry.id} does not show to its author")
        self.note(person, entry.id, entry.text.split("\n"), lines, upholds=person.lacks(entry))

    def edit_alike(self, person):
        """Two people make the same change, each to the text that they have."""
        other = self.other_than(person)
        theirs = other.entries()
        if entry := self.pick(person, lambda e: _editable(e) and _editable(theirs.get(e.id))):
            line = self.fresh()
            for each, seen in ((person, entry), (other, theirs[entry.id])):
                self.write(each, seen, [*seen.text.split("\n"), line])
            parents = {each.brain.history(entry.id)[-1].parents for each in (person, other)}
            self.met["identical edits from different parents"] += len(parents) == 2

    def archive(self, person):
        if entry := self.pick(person, lambda entry: not entry.disputed):
            if entry.status == "active":
                person.brain.archive(entry.id)
                self.ledger.archived(entry.id, shown(entry).lines)
            else:
                person.brain.restore(entry.id)
            lines = shown(entry).lines
            self.note(person, entry.id, lines, lines, upholds=person.lacks(entry))
            self.met["archive" if entry.status == "active" else "restore"] += 1

    def resolve(self, person):
        if entry := self.pick(person, lambda entry: entry.disputed):
            self.take(person, entry, self.random.choice(entry.versions))

    def resolve_oppositely(self, person):
        other = self.other_than(person)
        exchange(Session(person.replica), Session(other.replica))
        if entry := self.pick(person, lambda entry: entry.disputed):
            versions = self.random.sample(entry.versions, 2)
            for each, version in zip((person, other), versions, strict=True):
                self.take(each, entry, version)
            exchange(Session(person.replica), Session(other.replica))
            self.check(person)

    def take(self, person, entry, version):
        after, saw = person.brain.resolve(entry.id, take=version.rev), shown(entry).lines
        if after.disputed:
            raise Broken("unresolved", entry.id)
        revision = person.brain.history(entry.id)[-1].rev
        self.ledger.resolved(entry.id, revision, saw, shown(after).lines)
        if after.status != "active":
            self.ledger.archived(entry.id, saw)
        self.met["resolve"] += 1
        self.met["resolve of three versions or more"] += len(entry.versions) > 2

    def import_file(self, person):
        """Import a file as some commit has it: a stale one, or with a new change."""
        commits = [*self.imports.values()] or [[self.fresh() for _ in range(6)]]
        lines = self.random.choice(commits[-3:])
        if self.random.random() < 0.6:
            lines = rewritten(self.random, lines, self.fresh)
        (person.repo / "notes.md").write_text("# Notes\n\n" + "\n".join(lines) + "\n")
        held = person.records()
        earlier = [self.imports[receipt] for receipt in held if receipt in self.imports]
        result = person.brain.import_files(["notes.md"])
        # An earlier text is a stale copy, unless this person's own file was changed back to it.
        may_be_changed_back = lines in earlier and person.last_import not in (None, lines)
        if result.skipped or (result.unchanged != (lines in earlier) and not may_be_changed_back):
            raise Broken("import", result)
        person.last_import = lines
        self.met["stale import" if result.unchanged else "import"] += 1
        if not result.unchanged:
            entry = self.pick(person, lambda entry: entry.source)
            self.imports[person.records()[-1]] = lines
            self.note(person, entry.id, set().union(*earlier), lines, upholds=True)
            self.met["import over earlier ones"] += result.updated

    def copy_store(self, person):
        if len(self.set_aside) < 2:
            replaced = self.other_than(person)
            self.people[self.people.index(replaced)] = Clone(person, next(self._folders))
            self.set_aside.append(replaced)

    def sync(self, person):
        exchange(Session(person.replica), Session(self.other_than(person).replica))
        self.check(person)

    def sync_cut_short(self, person):
        """The line drops after a few frames, so that at most one side gets its records."""
        other = self.other_than(person)
        one, two = Session(person.replica), Session(other.replica)
        turns = itertools.cycle(((one, two), (two, one)))
        for source, target in itertools.islice(turns, self.random.randint(3, 6)):
            if (data := source.outgoing()) is not None:
                target.handle(target.decode(data))
        self.met["sync cut short"] += set(person.records()) != set(other.records())
        self.check(other)

    def deliver_shuffled(self, person):
        """Some of another's records, in order within a chain and in any order across chains."""
        held = set(person.records())
        raws = [raw for batch in self.other_than(person).replica.batches() for raw in batch]
        raws = [raw for raw in raws if decode(raw).id not in held or self.random.random() < 0.1]
        first, chains = [], defaultdict(list)
        for raw in raws:
            header = decode(raw).header
            (first if header.membership else chains[header.chain]).append(raw)
        turns = [chain for chain, own in chains.items() for _ in own]
        self.random.shuffle(turns)
        sent = first + [chains[chain].pop(0) for chain in turns[: self.random.randint(1, 8)]]
        if (intake := person.replica.receive(sent)).refused:
            raise Broken("refused", intake.reason)
        self.met["partial delivery"] += len(sent) < len(raws)
        self.met["reordered delivery"] += sent != [raw for raw in raws if raw in sent]
        self.check(person)

    def sync_all(self):
        hub, *rest = self.people + self.set_aside
        for person in rest + rest:
            exchange(Session(hub.replica), Session(person.replica))
            person.brain.status()

    def check(self, person):
        entries = {id_: shown(entry) for id_, entry in person.entries().items()}
        self.ledger.check(entries, set(person.records()).__contains__)
        for id_, entry in entries.items():
            history = {version.rev: version for version in person.brain.history(id_)}
            parents = {rev: version.parents for rev, version in history.items()}
            texts = {rev: version.text for rev, version in history.items()}
            named = {parent for each in parents.values() for parent in each}
            heads = [history[rev] for rev in parents.keys() - named]
            self.met["opposite resolves"] += self.ledger.check_resolves(
                id_, entry, parents, texts.get
            )
            self.met["a revision before its parent"] += has_gap(parents)
            self.met["conflict"] += entry.disputed
            self.met["clean merge"] += not entry.disputed and len({h.text for h in heads}) > 1
            self.met["archive against edit"] += len({head.status for head in heads}) > 1
        return entries

    def check_the_end(self):
        def outlook(person):
            return (
                person.brain.status().digest,
                person.brain.list(all=True),
                person.brain.conflicts(),
            )

        first, *rest = self.people + self.set_aside
        expected = outlook(first)
        for person in rest:
            if set(person.records()) != set(first.records()) or outlook(person) != expected:
                raise Broken("diverged", f"{first.name} and {person.name}")
        for person in self.people:
            person.brain.reindex()
            if outlook(person) != expected:
                raise Broken("diverged", f"{person.name}, after reindex")
        entries = self.check(first)
        self.ledger.check(entries)
        self.ledger.check_removals(entries)
        with first.replica.store.read() as txn:
            chains = [chain for chain, _ in Log(txn).tips()]
        self.met["forked chain"] += len(chains) - len(set(chains))


def _editable(entry):
    return entry is not None and entry.status == "active" and not entry.disputed
