import random

import pytest

from memsync.brain import revision
from memsync.log.record import MAX_RECORD
from memsync.sync import frames
from memsync.sync.session import Session
from tests.log.forging import agree, authoring, raws, replica, texts


def add_many(person, prefix, count, text=""):
    with authoring(person) as author:
        for n in range(count):
            state = {"kind": "note", "layer": ".", "text": text or f"{prefix} {n}"}
            made = revision.make(f"{prefix}{n}", (), state)
            author.write("revision", {"revision": made.raw, "via": "cli"})


def talk(one, other, most=10_000):
    """The frames of a session, which is cut after `most` of them."""
    first, second = Session(replica(one), patient=True), Session(replica(other))
    said = []
    while not (first.settled and second.settled) and len(said) < most:
        before = len(said)
        for source, target in ((first, second), (second, first)):
            if (data := source.outgoing()) is not None:
                target.handle(target.decode(data))
                said.append(data)
        assert len(said) > before, "both sides are waiting"
    assert not first.received.refused and not second.received.refused
    return said


def records_in(said):
    every = (frames.decode(data, "tips", "want", "records", "ack", "end") for data in said)
    return [raw for frame in every for raw in frame.get("records", ())]


def test_an_idle_sync_costs_by_chains_and_not_by_records(ana, copy_of, other_machine):
    add_many(ana, "a", 1)
    few = sum(map(len, talk(ana, copy_of(ana))))
    add_many(ana, "b", 500)
    assert sum(map(len, talk(ana, copy_of(ana)))) == few < 600
    clone = other_machine(ana).join(bundle=ana.repo)
    add_many(clone, "c", 1)
    talk(ana, clone)
    assert few < sum(map(len, talk(ana, clone))) < few + 100


def test_a_forked_chain_keeps_both_branches_and_resends_little(ana, copy_of):
    add_many(ana, "shared", 300)
    backup = copy_of(ana)
    add_many(ana, "left", 5)
    add_many(backup, "right", 9)
    assert 14 <= len(records_in(talk(ana, backup))) <= 28
    assert len(texts(ana)) == 314 and agree(ana, backup)
    assert records_in(talk(ana, backup)) == []
    backup.brain.add("after the fork")
    assert len(records_in(talk(ana, backup))) == 1


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_copies_converge_through_sessions_that_are_cut(ana, copy_of, seed):
    rng, people, written = random.Random(seed), [ana, copy_of(ana)], 0
    for step in range(40):
        one, other = rng.sample(people, 2)
        if step % 12 == 11:
            people.append(copy_of(one))
        elif rng.random() < 0.6:
            add_many(one, f"s{step}n", count := rng.randint(1, 6))
            written += count
        else:
            talk(one, other, most=rng.randint(3, 12))
    for other in people[1:] * 2:
        talk(ana, other)
    assert len({frozenset(raws(each)) for each in people}) == 1
    assert agree(*people) and len(texts(ana)) == written


def test_batches_stay_bounded_with_the_largest_entries(ana, copy_of):
    other = copy_of(ana)
    add_many(ana, "big", 20, text="x" * (256 << 10))
    said = talk(ana, other)
    assert max(map(len, said)) < frames.BATCH_BYTES + MAX_RECORD < frames.MAX_FRAME
    assert len(records_in(said)) == 20 and agree(ana, other)


def test_batches_of_small_records_are_bounded_by_count():
    sizes = [len(batch) for batch in frames.batches([b"x"] * (frames.MAX_BATCH + 1))]
    assert sizes == [frames.MAX_BATCH, 1]
