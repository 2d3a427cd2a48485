import io
import os
import struct

import pytest

from memsync.errors import MemsyncError
from memsync.log.record import decode
from memsync.sync.bundle import Bundle
from tests.kit import git
from tests.log.forging import agree, bundle_bytes, memory_under, mutations, raws, replica, texts


@pytest.fixture
def clone(other_machine, ana):
    made = other_machine(ana).join(bundle=ana.repo)
    ana.brain.add("news")
    return made


def opened(data):
    return [raw for batch in Bundle(io.BytesIO(data), "b").batches() for raw in batch]


def test_a_bundle_carries_changes_once(ana, clone):
    assert ana.json("bundle", "../team.bundle") == {"sent": 1}
    merged = clone.json("merge", "../team.bundle")
    assert (merged["received"], merged["conflicts"]) == (1, 0) and agree(ana, clone)
    assert clone.brain.merge("../team.bundle").received == 0


def test_a_bundle_cut_off_or_changed_at_any_byte_is_refused(ana):
    whole = bundle_bytes(replica(ana).team, raws(ana))
    assert opened(whole) == raws(ana)
    for at in range(len(whole)):
        with pytest.raises(MemsyncError, match="is cut off" if at else "not a memsync bundle"):
            opened(whole[:at])
        with pytest.raises(MemsyncError):
            opened(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])


def test_mutated_bundles_raise_only_our_error_in_little_memory(ana):
    with memory_under(8):
        for data in mutations([bundle_bytes(replica(ana).team, raws(ana))], 2000, seed=4):
            with pytest.raises(MemsyncError):
                opened(data)


def test_a_bundle_that_cannot_be_used_changes_nothing(person, ana, clone):
    whole, eve = bundle_bytes(replica(ana).team, raws(ana)), person("eve").init()
    cases = [
        ("bad_bundle", whole[:-1]),
        ("bad_bundle", whole + b"\n"),
        ("bad_bundle", b"# Notes\n"),
        ("bad_bundle", whole[:33] + b"\xff" * 8),
        ("newer_version", whole[:15] + struct.pack(">H", 2) + whole[17:]),
        ("wrong_team", bundle_bytes(replica(eve).team, raws(eve))),
        ("refused_records", bundle_bytes(replica(ana).team, raws(eve))),
    ]
    before = raws(clone)
    for code, data in cases:
        (clone.repo / "b").write_bytes(data)
        with pytest.raises(MemsyncError) as caught:
            clone.brain.merge("b")
        assert caught.value.code == code
    assert raws(clone) == before


def test_the_sound_records_beside_a_forged_one_are_kept(ana, clone):
    (clone.repo / "b").write_bytes(bundle_bytes(replica(ana).team, [b"junk", *raws(ana)]))
    assert "1 of the records" in clone.error("merge", "b")["message"]
    assert texts(clone) == ["news"]


def test_merging_a_checkout_takes_its_team_entries_only_and_leaves_it_alone(ana, clone):
    ana.brain.add("only mine", private=True)
    clone.brain.add("from the clone")
    assert clone.brain.merge(ana.repo).received == 1
    assert texts(clone) == ["from the clone", "news"] and texts(ana) == ["news", "only mine"]


def test_merging_a_worktree_of_the_same_clone_finds_nothing_new(ana, tmp_path):
    git(ana.repo, "commit", "--allow-empty", "-m", "start")
    git(ana.repo, "worktree", "add", tmp_path / "tree")
    assert ana.brain.merge(tmp_path / "tree").received == 0


def test_what_is_not_a_teammates_checkout_is_named(person, ana):
    refused = person("eve")
    with pytest.raises(MemsyncError, match="not on the team"):
        refused.join(bundle=ana.repo)
    os.mkfifo(ana.repo / "pipe")
    for source, cause in [
        (person("eve").repo, "no memsync store"),
        (refused.repo, "no memsync store"),
        (person("eve").init().repo, "another team"),
        ("absent", "no such file"),
        ("pipe", "not a regular file"),
    ]:
        with pytest.raises(MemsyncError, match=cause):
            ana.brain.merge(source)


@pytest.mark.parametrize("source", ["team.bundle", "."])
def test_a_body_that_was_withheld_is_taken_from_the_next_source(ana, clone, source):
    replica(clone).receive([decode(raws(ana)[-1])._replace(body=None).encode()])
    assert clone.brain.status().unreadable == 1
    ana.brain.bundle("team.bundle")
    clone.brain.merge(ana.repo / source)
    assert texts(clone) == ["news"] and clone.brain.status().unreadable == 0
