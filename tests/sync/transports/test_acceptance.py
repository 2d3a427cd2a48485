"""What must hold whichever way the records travel."""

import random
from contextlib import ExitStack, suppress

import pytest

from memsync.errors import MemsyncError
from memsync.log.record import decode
from tests.kit import until
from tests.log.forging import agree, append_odd, raws, texts
from tests.sync.transports.carriers import KINDS, contents


@pytest.fixture(params=KINDS)
def carrier(request, tmp_path, ana, person):
    with KINDS[request.param](tmp_path, ana, person) as made:
        made.open()
        yield made


@pytest.fixture
def ben(carrier):
    return carrier.admit("ben")


def level(carrier, *people):
    for each in (*people, *people[:-1]):
        carrier.sync(each)
    assert agree(*people)


def test_a_newcomer_gets_everything_and_changes_go_both_ways_counted_once(carrier, ana):
    ana.brain.add("from before")
    ben = carrier.admit("ben")
    assert texts(ben) == ["from before"]
    for each, text in ((ana, "one"), (ana, "two"), (ben, "three")):
        each.brain.add(text)
    moved = [carrier.sync(each) for each in (ana, ben, ana, ben, ana)]
    assert moved == [(2, 0, 0), (1, 2, 0), (0, 1, 0), (0, 0, 0), (0, 0, 0)]
    assert len(texts(ana)) == 4 and agree(ana, ben) and set(raws(ana)) == set(raws(ben))
    assert "ben" in [member.name for member in ana.brain.members()]


def test_a_conflict_shows_on_both_sides_and_so_does_its_resolution(carrier, ana, ben):
    entry = ana.brain.add("timeout is 30").entry
    level(carrier, ana, ben)
    ana.brain.edit(entry.id, text="timeout is 60")
    ben.brain.edit(entry.id, text="timeout is 10")
    assert [carrier.sync(each) for each in (ana, ben, ana)] == [(1, 0, 0), (1, 1, 1), (0, 1, 1)]
    ben.brain.resolve(entry.id, text="timeout is 20")
    assert [carrier.sync(each) for each in (ben, ana)] == [(1, 0, 0), (0, 1, 0)]
    assert texts(ana) == ["timeout is 20"]


def test_both_branches_of_a_forked_chain_are_kept(carrier, ana, ben, copy_of):
    ana.brain.add("trunk")
    restored = copy_of(ana)
    for n in range(3):
        ana.brain.add(f"left {n}")
    restored.brain.add("right")
    chains = {decode(raws(each)[-1]).header.chain for each in (ana, restored)}
    level(carrier, ana, restored, ben)
    assert len(chains) == 1 and texts(ben) == ["left 0", "left 1", "left 2", "right", "trunk"]


def test_the_largest_entries_cross_in_several_batches(carrier, ana, ben):
    for n in range(6):
        ana.brain.add(f"{n} ".ljust(256 << 10, "-"))
    assert [carrier.sync(each) for each in (ana, ben)] == [(6, 0, 0), (0, 6, 0)]
    assert agree(ana, ben)


def test_private_entries_never_arrive_and_the_rest_is_unreadable_on_the_way(carrier, ana):
    ana.brain.add("okapi for the team", title="wombat title", tags=["narwhal"])
    ana.brain.add("quokka for me", private=True)
    ben = carrier.admit("benedicta")
    assert decode(raws(ben)[-1]).body in (seen := carrier.seen())
    assert [word for word in (b"okapi", b"wombat", b"narwhal", b"benedicta") if word in seen] == []
    assert b"quokka" not in carrier.held() + contents(ben.store)
    assert texts(ben, all=True) == ["okapi for the team"] and set(raws(ana)) <= set(raws(ben))


def test_unusable_records_are_passed_on_and_hold_up_nothing(carrier, ana, ben):
    ben.brain.add("before")
    for odd in ({"version": 2}, {"type": "novel"}, {"body": bytes(99)}):
        append_odd(ben, like=raws(ben)[-1], **{"version": 1, "type": "revision"} | odd)
    ben.brain.add("after")
    assert [carrier.sync(each) for each in (ben, ana)] == [(5, 0, 0), (0, 5, 0)]
    assert texts(ana) == ["after", "before"] and ana.brain.status().unreadable == 3


def test_a_removed_member_reads_nothing_new_and_writes_nothing_that_counts(carrier, ana, ben):
    ben.brain.add("kept")
    level(carrier, ben, ana)
    ana.brain.remove_member("ben")
    ana.brain.add("after he left")
    carrier.sync(ana)
    ben.brain.add("too late")
    with suppress(MemsyncError):
        carrier.sync(ben)
        assert carrier.name == "bundle"  # only a file cannot tell him
    carrier.sync(ana)
    assert texts(ana) == ["after he left", "kept"] and "after he left" not in texts(ben)


def test_an_erased_body_leaves_the_carrier_and_does_not_come_back(carrier, ana, ben):
    ana.brain.add("stays")
    entry = ana.brain.add("axolotl was pasted").entry
    body = decode(raws(ana)[-1]).body
    level(carrier, ana, ben)
    assert body in carrier.held()
    ana.brain.erase(entry.id)
    carrier.sync(ana)
    ben.brain.add("meanwhile")
    level(carrier, ben, ana)
    assert until(lambda: body not in (held := carrier.held()) and b"axolotl" not in held)
    for each in (ana, ben, carrier.admit("cleo")):
        assert texts(each, all=True) == ["meanwhile", "stays"]
        assert body not in (kept := contents(each.store)) and b"axolotl" not in kept


def test_any_member_refills_a_carrier_that_was_lost(carrier, ana, ben):
    ana.brain.add("from ana")
    level(carrier, ana, ben)
    ben.brain.add("from ben")
    carrier.lose()
    assert [carrier.sync(each) for each in (ben, ana)] == [(2, 0, 0), (0, 1, 0)]
    assert texts(carrier.admit("cleo")) == ["from ana", "from ben"]


def test_any_mix_of_the_four_converges(tmp_path, ana, person):
    rng = random.Random(3)
    with ExitStack() as stack:
        carriers = [stack.enter_context(kind(tmp_path, ana, person)) for kind in KINDS.values()]
        for carrier in carriers:
            carrier.open()
        people = [ana] + [carrier.admit(f"by-{carrier.name}") for carrier in carriers]
        for each in people:
            for carrier in carriers:
                carrier.attach(each)
        added = []
        for step in range(16):
            who = rng.choice(people)
            if (known := who.brain.list()) and rng.random() < 0.3:
                entry = rng.choice(sorted(known, key=lambda entry: entry.text))
                who.brain.edit(entry.id, tags=[f"tag{step}"])
            else:
                added.append(who.brain.add(f"note {step}").entry.text)
            carriers[step % 4].sync(rng.choice((who, *people)))
        # A line of people, in which each two neighbours share a different way.
        pairs = list(zip(carriers, people, people[1:], strict=False))
        for carrier, one, other in pairs + pairs[::-1]:
            level(carrier, one, other)
        assert agree(*people) and texts(ana) == sorted(added)
