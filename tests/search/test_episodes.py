import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from memsync.entries.search import find_entries
from memsync.search.periods import periods
from tests.kit import ROOT, shared_file

FRIDAY = int(datetime(2024, 3, 15, 12, tzinfo=UTC).timestamp() * 1000)


def named(query):
    def day(time):
        return f"{datetime.fromtimestamp(time / 1000, UTC):%Y-%m-%d}"

    return " ".join(f"{day(a)}/{day(b)}" for a, b in periods(query, FRIDAY, range(2023, 2025)))


@pytest.mark.parametrize(
    ("query", "days"),
    [
        ("deploys in May 2023?", "2023-05-01/2023-06-01"),
        ("on October 13, 2023", "2023-10-13/2023-10-14"),
        ("the 3rd of Dec 2022", "2022-12-03/2022-12-04"),
        ("2023-12 and 2023-01-31T09:00Z", "2023-12-01/2024-01-01 2023-01-31/2023-02-01"),
        ("in June", "2023-06-01/2023-07-01 2024-06-01/2024-07-01"),
        ("29 February", "2024-02-29/2024-03-01"),
        ("during 2021", "2021-01-01/2022-01-01"),
        ("yesterday's outage", "2024-03-14/2024-03-15"),
        ("on Tuesday", "2024-03-12/2024-03-13"),
        ("last Friday", "2024-03-08/2024-03-09"),
        ("last week", "2024-03-04/2024-03-11"),
        ("three months ago", "2023-12-01/2024-01-01"),
        ("the past 3 days", "2024-03-12/2024-03-16"),
        ("it may fail on port 2023", ""),
        ("this may fail", ""),
        ("31 February 2023, 2023-13-01, 2023-, in ²⁰²³", ""),
    ],
)
def test_dates_are_read_as_people_write_them(query, days):
    assert named(query) == days


def load(person, *rows):
    """Each row is (text, when), and perhaps other fields."""
    path = person.repo.parent / "rows.jsonl"
    lines = (
        json.dumps({"kind": "episode", "text": text, "created": when, **dict(*more)})
        for text, when, *more in rows
    )
    path.write_text("\n".join(lines))
    person.brain.import_files(path)


def found(person, query, **how):
    return [hit.text for hit in person.brain.search(query, **how).results]


QUESTION, REPLY = "Why did the nightly build fail?", "The certificate had expired."
TALK = ("Good morning.", "2023-05-02T09:00Z"), (QUESTION, "2023-05-02T09:01Z")


def test_the_reply_to_a_matching_question_is_found_and_other_neighbours_are_not(ana):
    load(ana, *TALK, (REPLY, "2023-05-02T09:02Z"), ("Lunch is here.", "2023-05-02T09:03Z"))
    assert found(ana, "nightly build") == [QUESTION, REPLY]
    assert found(ana, "certificate") == [REPLY]
    assert found(ana, "nightly build", until="2023-05-02T09:01:30Z") == [QUESTION]
    assert found(ana, "nightly build", as_of="2023-05-02T09:01:30Z") == [QUESTION]


@pytest.mark.parametrize(
    "row",
    [
        (REPLY, "2023-05-02T11:00Z"),
        (REPLY, "2023-05-02T09:01Z"),
        (REPLY, "2023-05-02T09:02Z", {"layer": "web"}),
        (REPLY, "2023-05-02T09:02Z", {"kind": "note"}),
        (REPLY, "2023-05-02T09:02Z", {"status": "archived"}),
    ],
)
def test_only_an_active_episode_soon_after_in_the_same_layer_is_a_reply(ana, row):
    load(ana, *TALK, row)
    assert found(ana, "nightly build") == [QUESTION]


def test_a_named_date_finds_its_episode_behind_many_better_matches(ana):
    then = "After a long wait for the review, we did the deploy."
    load(ana, (then, "2023-05-09"), *((f"Deploy {n}", f"2023-08-{n:02}") for n in range(1, 29)))
    assert then not in found(ana, "deploy", limit=20)
    assert found(ana, "deploy in May 2023")[0] == then
    assert found(ana, "deploy in May 2023", kind="note") == []


def test_a_date_alone_finds_its_episodes_latest_first(ana):
    yesterday = datetime.now(UTC) - timedelta(days=1)
    load(ana, *TALK, (REPLY, yesterday.isoformat()))
    assert found(ana, "what happened on 2 May 2023?") == [QUESTION, "Good morning."]
    assert found(ana, "the past 3 days") == [REPLY]


def test_an_opening_label_counts_for_more_than_a_mention(ana):
    about, mention = "billing: the queue was stuck for an hour", "queue stuck, says billing"
    load(ana, (about, "2023-01-01"), (mention, "2023-01-02"))
    assert found(ana, "billing queue") == [about, mention]


def busy(person):
    minutes = range(30)
    rows = [(f"cache {'word ' * (n % 7)}step {n}?", f"2023-05-02T09:{n:02}Z") for n in minutes]
    notes = [(f"cache {'word ' * n}note", "2023-05-02", {"kind": "note"}) for n in (0, 4, 9)]
    load(person, *rows, *notes)


def test_other_kinds_keep_their_places_and_scores(ana, monkeypatch):
    def ranking():
        hits = find_entries(ana.project, "cache word in May 2023", limit=20).results
        notes = [(at, hit.id, hit.score) for at, hit in enumerate(hits) if hit.kind == "note"]
        return notes, [hit.id for hit in hits]

    (ana.repo / "memsync.toml").write_text("[half_life]\nepisode = 0\nnote = 0\n")
    busy(ana)
    notes, ids = ranking()
    monkeypatch.setattr("memsync.entries.search.rank_episodes", lambda views, query, hits, *_: hits)
    plain_notes, plain_ids = ranking()
    assert notes and notes == plain_notes and ids != plain_ids


def test_a_replica_and_a_rebuilt_index_give_the_same_order(ana, ben):
    def order(person):
        return [
            (hit.id, hit.score) for hit in find_entries(person.project, "cache word step 7").results
        ]

    busy(ana)
    ana.brain.sync()
    ben.brain.sync()
    before = order(ana)
    ana.brain.reindex()
    assert len(before) == 10 and before == order(ana) == order(ben)


def test_recall_on_locomo_stays_above_its_threshold():
    data = shared_file("locomo10.zip")
    command = [sys.executable, "-m", "benchmarks.locomo", "--quick", "--data", data]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.endswith("met\n"), done.stdout + done.stderr
