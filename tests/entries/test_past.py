"""The brain as it stood, and entries by date."""

import random
import time
from datetime import UTC, datetime

import pytest

from memsync import MemsyncError
from memsync.brain import catchup, past
from memsync.entries.search import find_entries
from memsync.project.times import parse_end_time, parse_time
from memsync.usage.uses import UseCounts
from tests.kit import project_behind, write
from tests.mcp.test_tools import call

WORDS = ["retry", "cache", "token", "queue", "schema", "deploy"]
HOUR = 3_600_000


class Clock:
    def __init__(self):
        self.now = time.time_ns() // 10**9 * 1000

    def tick(self, step=1000):
        """Moves on, and returns the time that it was."""
        was = datetime.fromtimestamp(self.now // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self.now += step
        return was


@pytest.fixture
def clock(monkeypatch):
    made = Clock()
    monkeypatch.setattr(time, "time_ns", lambda: made.now * 10**6)
    return made


def joined(person, founder, name):
    invite, file = founder.brain.invite().invite, founder.repo.parent / "team.bundle"
    founder.brain.bundle(file)
    return (person(name) if isinstance(name, str) else name).join(invite, file)


@pytest.fixture
def pair(clock, person):
    ana = person("ana").init()
    ben = joined(person, ana, "ben")
    ana.brain.merge(ben.repo)
    return ana, ben


def texts(entries):
    return [entry.text for entry in entries]


def sight(brain, **when):
    return (
        brain.list(all=True, **when),
        brain.effective("api/x.py", **when),
        [brain.search(words, limit=99, **when) for words in ("retry cache", "queue")],
    )


def act(rng, brain):
    entries = brain.list(all=True)
    entry = rng.choice(entries) if entries else None
    line, layer = " ".join(rng.sample(WORDS, 2)), rng.choice([".", "api"])
    what = rng.choice(["add", "key", "edit", "edit", "edit", "status", "replace", "disable"])
    if not entry or what == "add":
        brain.add(f"{line}\nand\nend", layer=layer, private=rng.random() < 0.2)
    elif what == "key":
        brain.add(line, layer=layer, key=rng.choice("ab"))
    elif entry.disputed and rng.random() < 0.5:
        brain.resolve(entry.id, take=rng.choice(entry.versions).rev)
    elif what == "edit":
        lines = entry.text.split("\n")
        lines[rng.choice([0, -1])] = line
        brain.edit(entry.id, text="\n".join(lines))
    elif what == "status":
        (brain.archive if entry.status == "active" else brain.restore)(entry.id)
    elif what == "replace":
        brain.add(line, supersedes=entry.id)
    else:
        brain.disable(entry.key or entry.id, layer="api")


@pytest.mark.parametrize("seed", range(3))
def test_the_answer_as_of_a_time_is_what_was_shown_then(seed, clock, person, monkeypatch):
    monkeypatch.setattr(catchup, "_CHANGES_PER_MILESTONE", 3)
    monkeypatch.setattr(UseCounts, "note", lambda *_: None)  # the past is ranked without uses
    rng, ana = random.Random(seed), person("ana").init()
    people = [ana, joined(person, ana, "ben"), joined(person, ana, "cy")]
    witness = joined(person, ana, "dee")  # hears of everything at once
    for each in (*people[1:], witness):
        ana.brain.merge(each.repo)
    for each in (*people[1:], witness):
        each.brain.merge(ana.repo)
    known, written = [], []
    for _ in range(45):
        one, other = rng.sample(people, 2)
        try:
            act(rng, one.brain)
        except MemsyncError as error:
            assert error.code in ("disputed", "key_taken", "invalid", "unknown_id"), error
        witness.brain.merge(one.repo)
        if rng.random() < 0.4:
            one.brain.merge(other.repo)
        then = clock.tick()
        known.append((one, then, sight(one.brain)))
        written.append((then, witness.brain.list(all=True)))
    assert any(entry.disputed for _, entries in written for entry in entries)
    for each in people:
        each.brain.merge(witness.repo)
    ana.brain.reindex()
    for one, then, shown in known:
        assert sight(one.brain, as_of=then, known=True) == shown
    for then, entries in written:
        for each in people:
            assert each.brain.list(all=True, scope="team", as_of=then) == entries


def test_a_revision_is_written_at_one_time_and_learned_at_another(pair, clock):
    ana, ben = pair
    id_ = ana.brain.add("wait 30 seconds").entry.id
    monday = clock.tick(HOUR)
    ben.brain.merge(ana.repo)
    (version,) = ben.brain.history(id_, learned=True)
    assert (version.time, version.learned) == (monday, clock.tick())
    assert ben.json("history", id_, "--learned") == [version.to_json()]
    assert ben.brain.history(id_) == ana.brain.history(id_)
    assert ben.brain.show(id_[:6], as_of=monday).text == "wait 30 seconds"
    with pytest.raises(MemsyncError, match="at that time"):
        ben.brain.show(id_, as_of=monday, known=True)
    with pytest.raises(MemsyncError, match="needs a time"):
        ben.brain.list(known=True)


def test_when_it_was_learned_survives_join_erase_and_reindex(clock, person):
    ana, ben = person("ana").init(), person("ben").init()
    kept = ben.brain.add("from before the team").entry.id
    then = clock.tick(HOUR)
    joined(person, ana, ben)
    ben.brain.erase(ben.brain.add("a slip").entry.id)  # which compacts the store
    ben.brain.reindex()
    assert [version.learned for version in ben.brain.history(kept, learned=True)] == [then]
    assert texts(ben.brain.list(as_of=then, known=True)) == ["from before the team"]


def test_personal_and_private_entries_have_a_past_too(pair, clock):
    brain = pair[0].brain
    ids = [brain.add(f"old {scope}", **{scope: True}).entry.id for scope in ("personal", "private")]
    before, then = find_entries(project_behind(brain), "old"), clock.tick()
    for id_ in ids:
        brain.edit(id_, text="new")
    assert len(before.results) == 2 and brain.search("old", as_of=then) == before
    assert len(brain.search("new").results) == 2


def test_an_edit_by_a_slow_clock_comes_no_earlier_than_its_parent(pair, clock):
    ana, ben = pair
    id_ = ana.brain.add("one").entry.id
    first = clock.tick(HOUR)
    ana.brain.edit(id_, text="two")
    ben.brain.merge(ana.repo)
    second = clock.tick(-2 * HOUR)
    ben.brain.edit(id_, text="three")
    early = clock.tick(3 * HOUR)
    ana.brain.merge(ben.repo)
    for each in pair:
        shown = [texts(each.brain.list(as_of=then)) for then in (early, first, second)]
        assert shown == [[], ["one"], ["three"]]


@pytest.mark.parametrize("known", [False, True])
def test_what_was_erased_or_made_void_is_not_in_the_past(pair, clock, known):
    ana, ben = pair
    slip, kept = (ana.brain.add(text).entry.id for text in ("a leaked word", "plain word"))
    ben.brain.merge(ana.repo)
    ben.brain.edit(kept, text="void word")
    then = clock.tick()
    ana.brain.erase(slip)
    ana.brain.remove_member("ben")
    ana.brain.edit(kept, text="later word")
    ben.brain.merge(ana.repo)
    for each in pair:
        asked = {"as_of": then, "known": known}
        for found in (
            each.brain.list(all=True, **asked),
            each.brain.search("word", **asked).results,
        ):
            # Ben keeps his edit, as a private entry.
            assert texts(entry for entry in found if entry.scope == "team") == ["plain word"]


def test_only_recent_changes_are_read_and_old_texts_are_found_among_many(
    clock, person, monkeypatch
):
    ana = person("ana").init()
    write(ana.repo, {"a.jsonl": "".join(f'{{"text": "note n{n}"}}\n' for n in range(400))})
    ana.brain.import_files(["a.jsonl"])
    before = find_entries(ana.project, "note n7")
    then = clock.tick()
    ana.brain.edit(before.results[0].id, text="zebra")
    read, real = [], past.nodes_of
    monkeypatch.setattr(past, "nodes_of", lambda view, id_: read.append(id_) or real(view, id_))
    assert ana.brain.search("note n7", as_of=then) == before
    assert 0 < len(read) <= 65
    assert not ana.brain.search("zebra", as_of=then).results
    assert texts(ana.brain.search("zebra").results) == ["zebra"]


def test_the_commands_read_the_past_and_count_no_use(ana):
    write(ana.repo, {"AGENTS.md": "# Rules\n\nUse tabs for logging.\n"})
    id_ = ana.brain.add("logging is JSON", key="log", date="2024-03-01T10:00:00.7Z").entry.id
    ana.brain.edit(id_, text="logging is plain")
    ana.brain.disable("log", layer="api")
    then = "--as-of", ana.json("history", id_)[0]["time"]
    store = {path: path.read_bytes() for path in ana.store.glob("log-*.mdb")}
    assert "logging is JSON" in ana.run("show", id_, *then).stdout
    assert [entry["text"] for entry in ana.json("list", *then)] == ["logging is JSON"]
    assert "logging is JSON" in ana.run("effective", "api", "--explain", *then).stdout
    found = ana.run("search", "logging", *then)
    assert "JSON" in found.stdout and "tabs" not in found.stdout and "left out" in found.stderr
    assert ana.json("list", *then, "--known") == []
    assert store == {path: path.read_bytes() for path in store}
    assert ana.json("show", id_, "--usage")["uses"] == 0
    assert ana.json("search", "--until", "2025-01-01")["results"][0]["id"] == id_
    assert ana.error("list", "--as-of", "tuesday")["code"] == "invalid"
    ana.error("list", "--known", status=2)
    ana.error("search", status=2)


@pytest.mark.parametrize(
    ("typed", "last"),
    [
        ("2026-01-31", "2026-01-31T23:59:59.999"),
        ("2026-01-31 09:00 UTC", "2026-01-31T09:00:59.999Z"),
        ("2026-01-31T09:00:07Z", "2026-01-31T09:00:07.999Z"),
        ("2026-01-31T09:00:07-05:00", "2026-01-31T14:00:07.999Z"),
        ("2026-01-31T09:00:07.25+01:00", "2026-01-31T08:00:07.25Z"),
    ],
)
def test_a_time_includes_all_of_its_last_unit(typed, last):
    assert parse_end_time(typed) == parse_time(last)


def test_a_bare_date_ends_at_local_midnight_when_the_clocks_change(monkeypatch):
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        last = parse_end_time("2026-03-08")
    time.tzset()
    assert last == parse_time("2026-03-09T03:59:59.999Z")


def test_an_assistant_can_search_by_date(ana):
    for day in ("2024-03-01", "2024-04-01"):
        ana.brain.add(f"outage of {day}", kind="episode", date=day)
    found = call(ana, "memory_search", query="", since="2024-03-15")
    assert "2024-04-01" in found and "2024-03-01" not in found


def test_a_period_finds_matches_however_low_they_rank(ana):
    write(ana.repo, {"a.jsonl": "".join(f'{{"text": "deploy d{n}"}}\n' for n in range(300))})
    ana.brain.import_files(["a.jsonl"])
    long = "the deploy " + " ".join(f"step{n}" for n in range(200))
    ids = [ana.brain.add(long, kind="episode", date=f"2024-03-0{n}").entry.id for n in (1, 2, 3)]
    assert len(set(ids)) == 3
    assert ana.brain.add(long, kind="episode", date="2024-03-02").action == "unchanged"
    day = {"since": "2024-03-02", "until": "2024-03-02"}
    assert [hit.id for hit in ana.brain.search("deploy", limit=1, **day).results] == [ids[1]]
    assert [entry.id for entry in ana.brain.list(**day)] == [ids[1]]
    assert [hit.id for hit in ana.brain.search(until="2024-12-31").results] == ids[::-1]
    with pytest.raises(MemsyncError, match="later than"):
        ana.brain.list(since="1d", until="2d")


@pytest.mark.parametrize("date", ["2999-01-01", "1960-01-01", "soon", ""])
def test_a_date_that_cannot_have_happened_is_refused(ana, date):
    with pytest.raises(MemsyncError) as refusal:
        ana.brain.add("x", date=date)
    assert refusal.value.code == "invalid" and not ana.brain.list()
