"""Links between entries: backlinks, and neighbours in search."""

from memsync.entries.links import links_of
from memsync.entries.reader import Reader
from tests.kit import project_behind


def linked(brain, entry):
    return tuple(
        [each.id for each in side]
        for side in links_of(Reader(project_behind(brain)), brain.show(entry.id))
    )


def test_a_link_names_an_id_a_key_or_a_title_and_may_come_first(ana):
    add = ana.brain.add
    early = add("See [[RETRY  policy#Limits|this]] and [[nothing]]").entry
    assert linked(ana.brain, early) == ([], [])
    target = add("Use jitter", title="Retry policy", key="retries").entry
    others = [add(f"[[{name}]]").entry for name in (target.id, target.id[:8].upper(), "retries")]
    add(f"[[{target.id[:7]}]] `[[retries]]`")
    assert all(linked(ana.brain, each) == ([target.id], []) for each in (early, *others))
    assert set(linked(ana.brain, target)[1]) == {each.id for each in (early, *others)}
    ana.brain.archive(others[0].id)
    ana.brain.edit(others[1].id, text="no link")
    ana.brain.edit(target.id, title="Backoff")
    assert linked(ana.brain, target) == ([], [others[2].id])
    assert ana.json("show", target.id)["backlinks"] == [others[2].id]
    assert (
        f"links:\n  {target.id[:8]} note [retries] Backoff" in ana.run("show", others[2].id).stdout
    )


def test_a_shared_name_means_the_entry_that_the_layer_inherits(ana):
    add = ana.brain.add
    outer, inner = (add(at, key="db", layer=at).entry for at in (".", "api"))
    deep, beside = (add("[[db]]", layer=at).entry for at in ("api/v2", "web"))
    assert linked(ana.brain, inner) == ([], [deep.id])
    assert linked(ana.brain, outer) == ([], [beside.id])


def test_a_team_entry_never_links_to_a_private_one(ana):
    mine = ana.brain.add("See [[Ours]]", title="Mine", private=True).entry
    ours = ana.brain.add(f"[[Mine]] [[{mine.id}]]", title="Ours").entry
    assert linked(ana.brain, ours) == ([], [mine.id])
    assert linked(ana.brain, mine) == ([ours.id], [])


def test_search_brings_in_neighbours_within_its_filters(ana):
    add, search = ana.brain.add, ana.brain.search
    cause = add("The pool is small", layer="api").entry
    old = add("Retired").entry
    hit = add(f"Timeouts at noon\n- caused_by [[{cause.id}]] [[{old.id}]]", kind="gotcha").entry
    fix = add(f"Raise it: [[{hit.id}]]", kind="gotcha").entry
    ana.brain.archive(old.id)
    found = search("timeouts").results
    assert [(each.id, each.linked_from) for each in found] == [
        (hit.id, None),
        (cause.id, hit.id),
        (fix.id, hit.id),
    ]
    assert found[0].score > found[1].score
    assert ["linked_from" in each.to_json() for each in found] == [False, True, True]
    for filters in ({"kind": "Gotcha"}, {"path": "web/"}):
        assert [each.id for each in search("timeouts", **filters).results] == [hit.id, fix.id]
    assert [len(search("timeouts", limit=limit).results) for limit in (1, 2)] == [1, 2]


def test_a_hub_does_not_crowd_out_the_hits(ana):
    hub = ana.brain.add("deploy deploy deploy").entry
    for number in range(9):
        ana.brain.add(f"number {number} [[{hub.id}]]")
        ana.brain.add(f"deploy {number} " + "and so on " * 20)
    found = ana.brain.search("deploy", limit=9).results
    assert len(found) == 9 and sum(bool(each.linked_from) for each in found) <= 3
    assert not any(each.linked_from for each in found[:3])
    assert sorted(found, key=lambda each: -each.score) == list(found)
