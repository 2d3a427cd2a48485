import pytest

from memsync.log.codec import Malformed, pack
from memsync.log.crypto import KeyPair
from memsync.log.record import MAX_RECORD, decode
from tests.log.forging import device, memory_under, mutations, raws, replica, resigned, texts


@pytest.fixture
def clone(other_machine, ana):
    """Ana's second machine, which lacks only the last of her records."""
    ana.brain.add("first")
    other = other_machine(ana).join(bundle=ana.repo)
    ana.brain.add("second")
    return other


def test_forged_and_altered_records_are_refused_and_the_true_one_is_still_taken(ana, clone):
    true, key, stranger = decode(raws(ana)[-1]), device(ana), KeyPair()
    start = {"signer": stranger.public, "position": 0, "previous": None}
    proof = pack({"invite": true.header.seat, "proof": bytes(64)})
    unseated = {**start, "seat": None, "membership": True}
    forgeries = [
        ("signature", true._replace(signature=bytes(64))),
        ("signature", true._replace(signed=pack(true.header._replace(time=1)))),
        ("signature", resigned(true, stranger)),
        ("altered", true._replace(body=true.body[:-1] + bytes([true.body[-1] ^ 1]))),
        ("never on the team", resigned(true, stranger, **start)),
        ("never on the team", resigned(true, stranger, **start, seat=None)),
        ("never on the team", resigned(true, stranger, **unseated, type="root", clear=pack({}))),
        ("never on the team", resigned(true, stranger, **unseated, type="join", clear=proof)),
        ("another team", resigned(true, key, team=bytes(16))),
        ("missing", resigned(true, key, previous=bytes(32))),
        ("does not follow", resigned(true, key, position=7)),
        ("does not follow", resigned(true, key, chain=bytes(8))),
    ]
    before = raws(clone)
    for reason, forgery in forgeries:
        intake = replica(clone).receive([forgery.encode()])
        assert intake.refused == 1 and reason in intake.reason
    assert raws(clone) == before
    intake = replica(clone).receive(
        [*(forgery.encode() for _, forgery in forgeries), raws(ana)[-1]]
    )
    assert (intake.changes, intake.refused) == (1, len(forgeries))
    assert texts(clone) == ["first", "second"]


def test_replayed_records_change_nothing(ana):
    entry = ana.brain.add("old").entry
    replay = raws(ana)
    ana.brain.edit(entry.id, text="new")
    before = raws(ana)
    intake = replica(ana).receive(replay * 2)
    assert (intake.changes, intake.membership, intake.refused) == (0, 0, 0)
    assert raws(ana) == before and texts(ana) == ["new"]


def test_a_join_cannot_be_replayed_by_another_device(ana, ben):
    join = next(record for record in map(decode, raws(ben)) if record.header.type == "join")
    thief = KeyPair()
    assert replica(ana).receive([resigned(join, thief, signer=thief.public).encode()]).refused == 1


def test_a_record_over_the_limit_is_refused_by_name():
    with pytest.raises(Malformed, match="1 MiB"):
        decode(bytes(MAX_RECORD + 1))


def test_mutated_records_are_never_stored(ana, clone):
    samples, before = raws(ana), raws(clone)
    with memory_under(16):
        mutated = [data for data in mutations(samples, 3000, seed=2) if data[-1:] != b"\xc0"]
        intake = replica(clone).receive(mutated)
    assert intake.refused > 1000 and raws(clone) == before


def test_mutated_headers_with_true_signatures_crash_nothing(ana, clone):
    ana.brain.invite()
    key, signed = device(ana), [decode(raw).signed for raw in raws(ana)]
    odd = [pack((each, key.sign("record", each), None)) for each in mutations(signed, 3000, seed=3)]
    intake = replica(clone).receive(raws(ana) + odd)
    assert intake.refused > 1000 and intake.membership > 10
    assert texts(clone) == ["first", "second"] and clone.brain.status().unreadable
    assert clone.brain.members()[0].name == "ana" and clone.brain.doctor()[0].status == "ok"
