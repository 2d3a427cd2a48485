"""The rules of the merge that take a view: what a dispute shows, rival entries, and credit."""

from unittest import mock

import pytest

from memsync.errors import MemsyncError


@pytest.fixture
def pair(ana, person, tmp_path):
    invite = ana.brain.invite().invite
    ana.brain.bundle(tmp_path / "team.bundle")
    return ana.brain, person("ben").join(invite, tmp_path / "team.bundle").brain


def meet(one, other):
    one.merge(other.root)
    other.merge(one.root)
    assert one.status().digest == other.status().digest
    assert one.list(all=True) == other.list(all=True)


def shared(pair, text, **how):
    id_ = pair[0].add(text, **how).entry.id
    meet(*pair)
    return id_


def test_a_dispute_shows_the_lowest_revision_and_refuses_a_plain_edit(pair):
    (ana, ben), id_ = pair, shared(pair, "timeout 30")
    ana.edit(id_, text="timeout 60")
    ben.edit(id_, text="timeout 10")
    meet(*pair)
    entry = ben.show(id_)
    versions = {version.author: version.text for version in entry.versions}
    assert versions == {"ana": "timeout 60", "ben": "timeout 10"}
    assert entry.text == min(entry.versions, key=lambda version: version.rev).text
    with pytest.raises(MemsyncError) as refusal:
        ben.edit(id_, text="timeout 20")
    assert refusal.value.code == "disputed"


def test_a_dispute_is_active_if_any_version_is_and_applies_in_every_layer_claimed(pair):
    ana, ben = pair
    for brain, folder in ((ana, "a"), (ana, "b"), (ben, "b")):
        (brain.root / folder).mkdir()
    moved, shelved = shared(pair, "one"), shared(pair, "two")
    ana.edit(moved, layer="a")
    ben.edit(moved, layer="b")
    ana.archive(shelved)
    ben.edit(shelved, text="three")
    meet(*pair)
    shown = {at: {entry.id for entry in ana.effective(at).entries} for at in ".ab"}
    assert shown == {".": {shelved}, "a": {moved, shelved}, "b": {moved, shelved}}


@pytest.mark.parametrize("claim", ["key", "supersedes"])
def test_two_entries_with_one_claim_conflict_until_one_is_taken(pair, claim):
    (ana, ben), old = pair, shared(pair, "use npm")
    how = {claim: "installer" if claim == "key" else old}
    winner, loser = ana.add("use pnpm", **how).entry.id, ben.add("use yarn", **how).entry.id
    meet(*pair)
    (conflict,) = ben.conflicts()
    revs = {version.id: version.rev for version in conflict.versions}
    assert set(revs) == {winner, loser}
    ben.resolve(loser, take=revs[winner])
    meet(*pair)
    assert (ana.show(winner).status, ana.show(loser).status) == ("active", "archived")
    assert ana.conflicts() == []


def test_opposite_resolves_of_a_key_leave_both_in_conflict_and_neither_archived(pair):
    ids = [brain.add(text, key="k").entry.id for brain, text in zip(pair, "xy", strict=True)]
    meet(*pair)
    revs = {version.id: version.rev for version in pair[0].conflicts()[0].versions}
    for brain, id_ in zip(pair, ids, strict=True):
        brain.resolve(id_, take=revs[id_])
    meet(*pair)
    assert [(e.status, e.disputed) for e in pair[0].list(all=True)] == [("active", True)] * 2


def test_of_two_records_with_one_revision_the_earliest_gives_the_credit(pair):
    for brain, time in zip(pair, (2000, 1000), strict=True):
        with mock.patch("memsync.log.author.now", return_value=time):
            id_ = brain.add("the same").entry.id
    meet(*pair)
    assert [version.author for version in pair[0].history(id_)] == ["ben"]
    assert pair[0].show(id_).created == "1970-01-01T00:00:01Z"
