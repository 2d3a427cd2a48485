"""Commands that read only part of a brain answer as if they had read it all."""

import json
import random
import shutil

import pytest

from memsync.brain.entry import iso
from memsync.brain.lifecycle import DAY
from memsync.entries.reader import Reader
from memsync.log.chains import now
from memsync.usage.uses import UseCounts
from tests.kit import project_behind

LAYERS, KINDS = (".", "api", "api/v2", "web"), ("note", "gotcha", "rule", "task")


@pytest.fixture
def brain(ana):
    """300 entries of any age, roughly in order; some were edited, archived or moved since."""
    pick, start = random.Random(1), now() - 400 * DAY
    rows = [
        {
            "id": f"e{n}",
            "text": f"Fact {n} is no rule for the web",
            "kind": pick.choice(KINDS),
            "layer": pick.choice(LAYERS),
            "tags": pick.sample(["http", "web"], pick.randint(0, 2)),
            "confidence": pick.choice([1, 1, 0.2]),
            "pinned": n % 40 == 0,
            "created": iso(start + (n + pick.randint(0, 90)) * DAY + DAY // 2),
        }
        for n in range(300)
    ]
    (ana.repo / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert ana.brain.import_files("rows.jsonl").added == 300
    for n in pick.sample(range(300), 20):
        ana.brain.edit(f"e{n}", layer=pick.choice(LAYERS), text=f"Now {n}")
    for n in pick.sample(range(300), 20):
        ana.brain.archive(f"e{n}")
    ana.brain.move_layer("api/v2", "v2")
    return ana.brain


@pytest.mark.parametrize("inactive", [False, True])
def test_a_filtered_list_is_the_whole_list_filtered(brain, inactive):
    whole, since = brain.list(all=inactive), iso(now() - 150 * DAY)
    for how, is_wanted in [
        ({"layer": "web"}, lambda e: e.layer == "web"),
        ({"layer": "v2", "kind": "note"}, lambda e: (e.layer, e.kind) == ("v2", "note")),
        ({"kind": "rule"}, lambda e: e.kind == "rule"),
        ({"tags": ["web"]}, lambda e: "web" in e.tags),
        ({"since": since}, lambda e: e.created >= since),
    ]:
        assert brain.list(all=inactive, **how) == [*filter(is_wanted, whole)] != []
    assert brain.list(all=inactive, layer="api/v2") == []


def test_layers_count_a_moved_entry_once(brain):
    listed = [entry.layer for entry in brain.list()]
    sizes = {each.layer: each.entries for each in brain.layers()}
    assert sizes == {layer: listed.count(layer) for layer in listed}


def test_the_newest_come_first_though_they_arrived_out_of_order(brain):
    entries, since = brain.list(all=True), iso(now() - 150 * DAY)
    times = sorted((v.time for entry in entries for v in brain.history(entry.id)), reverse=True)
    assert [change.time for change in brain.log()] == times
    assert [change.time for change in brain.log(since=since)] == [t for t in times if t >= since]
    created = sorted((e.created for e in brain.list() if e.created >= since), reverse=True)
    assert [hit.created for hit in brain.search(since=since, limit=999).results] == created


def test_a_search_until_before_1970_finds_nothing(ana):
    ana.brain.add("Walruses are slow")
    assert ana.brain.search("walruses", until="1960-01-01").results == ()


def test_status_counts_each_entry_by_its_own_rating(ana, brain):
    for _ in range(5):
        UseCounts(ana.local).note(f"e{n}" for n in range(0, 300, 7))
    found = brain.status()
    with project_behind(brain).reading() as views:
        each = [Reader(project_behind(brain)).tiers(views).rating(row) for _, row in views.active()]
    assert found.entries == len(each)
    assert found.health.stale == sum(one.is_stale for one in each) > 0
    for name, tier in vars(found.tiers).items():
        assert tier.entries == sum(one.tier == name for one in each) > 0


def test_status_is_the_same_whatever_it_remembers(ana, brain):
    file, seen = ana.checkout.notes / "census", [brain.status().digest]
    first, second, third = (entry.id for entry in brain.list()[:3])
    for change in (
        lambda: brain.add("Something new"),
        lambda: brain.edit(first, text="A far longer text than before, " * 9, pin=True),
        lambda: brain.archive(second),
        lambda: brain.erase(third),
    ):
        change()
        remembered = brain.status()
        assert remembered == brain.status() and remembered.digest not in seen
        seen.append(remembered.digest)
        for damaged in (file.read_bytes()[:-1] + b"\x01", b"\x93\xff\x01\x02", b""):
            file.write_bytes(damaged)
            assert brain.status() == remembered


def test_status_does_not_remember_a_store_that_a_backup_replaced(ana, tmp_path):
    ana.json("add", "Shared past")
    shutil.copytree(ana.store, tmp_path / "backup")
    ana.json("add", "Lost")
    lost = ana.json("status")["digest"]
    shutil.rmtree(ana.store)
    shutil.copytree(tmp_path / "backup", ana.store)
    ana.json("add", "Written instead")
    assert lost != ana.json("status")["digest"] == ana.json("reindex")["digest"]
