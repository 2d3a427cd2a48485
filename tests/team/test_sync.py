import socket

import pytest

from memsync.errors import MemsyncError
from tests.kit import Relay
from tests.log.forging import agree, raws, texts


def counts(done):
    return done.sent, done.received, done.conflicts


def test_push_pull_and_sync_each_move_their_own_way_and_count_it(ana, ben):
    for text in ("one", "two"):
        ana.brain.add(text)
    ben.brain.add("three")
    assert ana.json("status")["unpushed"] == 2
    assert ana.json("push").items() >= {"sent": 2, "received": 0, "conflicts": 0}.items()
    assert counts(ben.brain.pull()) == (0, 2, 0) and ben.brain.status().unpushed == 1
    ana.brain.add("four")
    assert counts(ben.brain.push()) == (1, 0, 0)
    assert counts(ana.brain.push()) == (1, 0, 0) and "three" not in texts(ana)
    ana.brain.add("five")
    assert counts(ana.brain.sync()) == (1, 1, 0)
    assert ben.run("sync").stdout == "sent 0 changes, received 2 changes\n"
    assert counts(ben.brain.sync()) == (0, 0, 0) and agree(ana, ben)
    assert ana.brain.status().unpushed == ben.brain.status().unpushed == 0


def test_a_dry_run_foretells_the_pull_and_changes_nothing(ana, ben):
    entry = ana.brain.add("timeout is 30").entry
    ana.brain.push()
    ben.brain.pull()
    ana.brain.edit(entry.id, text="timeout is 60")
    ben.brain.edit(entry.id, text="timeout is 10")
    ana.brain.push()
    before = ben.brain.status(), raws(ben)
    foretold = ben.brain.pull(dry_run=True)
    assert (ben.brain.status(), raws(ben)) == before
    assert foretold == ben.brain.pull() and counts(foretold) == (0, 1, 1)


def test_remotes_are_added_once_and_named_when_unknown(ana, relay):
    assert ana.error("sync")["code"] == "no_remote"
    assert ana.brain.add_remote("origin", relay.url) == ana.brain.add_remote("origin", relay.url)
    for mistake in (
        lambda: ana.brain.add_remote("origin", "ws://127.0.0.1:1"),
        lambda: ana.brain.add_remote("two words", relay.url),
        lambda: ana.brain.push("other"),
        lambda: ana.brain.remove_remote("other"),
    ):
        with pytest.raises(MemsyncError) as caught:
            mistake()
        assert caught.value.code == "bad_remote"
    assert ana.brain.status().last_sync is None
    ana.brain.sync()
    assert ana.brain.status().last_sync == ana.brain.remotes()[0].last_sync is not None
    assert ana.brain.remove_remote("origin") == []


def test_one_sync_carries_changes_between_remotes(ana, ben, person, tmp_path):
    second = Relay(tmp_path / "second")
    try:
        ana.brain.add_remote("second", second.url)
        cleo = person("cleo").join(ana.brain.invite().invite)
        cleo.brain.add("from cleo")
        cleo.brain.push("second")
        ben.brain.add("from ben")
        assert counts(ben.brain.sync()) == (1, 0, 0)
        assert ana.brain.sync().received == 2
        assert ben.brain.pull().received == cleo.brain.pull("second").received == 1
    finally:
        second.kill()
    assert agree(ana, ben, cleo)
    dan = person("dan")
    with pytest.raises(MemsyncError, match="you have joined, but cannot reach"):
        dan.join(ana.brain.invite().invite)
    assert len(dan.open().list()) == 2


def test_dead_remotes_are_all_named_and_do_not_stop_the_live_one(ana, relay):
    ana.brain.add("gets through")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = [f"ws://127.0.0.1:{closed.getsockname()[1]}/{name}" for name in "ab"]
        for name, url in zip("abc", (*dead, relay.url), strict=True):
            ana.brain.add_remote(name, url)
        with pytest.raises(MemsyncError, match="the other remote worked") as caught:
            ana.brain.sync()
    assert all(url in caught.value.message for url in dead)
    assert [bool(remote.last_sync) for remote in ana.brain.remotes()] == [False, False, True]
    assert ana.brain.status().unpushed == 0


def test_a_sync_does_not_fail_for_want_of_noting_the_team_at_home(ana, relay):
    (ana.home / "teams.json").mkdir()
    ana.brain.add("goes out")
    ana.brain.add_remote("origin", relay.url)
    assert ana.brain.sync().sent == 1


def test_private_entries_are_in_no_push_or_bundle(ana, ben, person):
    ana.brain.sync()
    ana.brain.bundle("before")
    entry = ana.brain.add("only mine", private=True).entry
    ana.brain.edit(entry.id, text="still only mine")
    assert ana.brain.status().unpushed == ana.brain.push().sent == ana.brain.bundle("after") == 0
    assert (ana.repo / "before").read_bytes() == (ana.repo / "after").read_bytes()
    assert texts(person("cleo").join(ana.brain.invite().invite), all=True) == []


def test_a_clone_that_is_far_behind_deletes_and_revives_nothing(ana, ben):
    archived, edited, replaced = (ana.brain.add(text).entry for text in ("stale", "v1", "old way"))
    ana.brain.push()
    ben.brain.pull()
    ben.brain.bundle("../old.bundle")
    ana.brain.archive(archived.id)
    ana.brain.edit(edited.id, text="v2")
    ana.brain.add("new way", supersedes=replaced.id)
    ana.brain.add("added since")
    ana.brain.push()
    assert ben.brain.add("stale").action == "unchanged"
    ben.brain.add("from the stale clone")
    ben.brain.push()
    ana.brain.sync()
    ana.brain.merge("../old.bundle")
    assert ben.brain.sync().conflicts == 0 and agree(ana, ben)
    assert texts(ana) == ["added since", "from the stale clone", "new way", "v2"]


def test_offline_adds_never_collide_and_equal_ones_make_one_entry(ana, ben):
    for each in (ana, ben):
        for n in range(10):
            each.brain.add(f"{each.name} {n}")
        each.brain.add("both thought of this")
    for each in (ana, ben, ana):
        assert each.brain.sync().conflicts == 0
    assert len(texts(ana)) == 21 and agree(ana, ben)


def test_the_largest_entries_cross_a_relay_both_ways_at_once(ana, ben):
    for each in (ana, ben):
        for n in range(9):
            each.brain.add(f"{each.name} {n} ".ljust(256 << 10, "-"))
    ana.brain.push()
    assert counts(ben.brain.sync()) == (9, 9, 0)
    assert ana.brain.pull().received == 9 and agree(ana, ben)
