"""Records that are validly signed, and that this version cannot use."""

import pytest

from memsync.errors import MemsyncError
from memsync.log import team
from memsync.log.codec import pack
from memsync.log.record import decode
from tests.log.forging import agree, append_odd, authoring, raws, replica, texts


def test_unusable_records_are_kept_passed_on_and_counted_and_hold_up_nothing(
    ana, ben, other_machine
):
    ben.brain.add("before")
    for odd in ({"version": 2}, {"type": "novel"}, {"body": b"short"}, {"body": bytes(99)}):
        sound = {"version": 1, "type": "revision"}
        append_odd(ben, like=raws(ben)[-1], **sound | odd)
    append_odd(ben, like=raws(ben)[-1], key=bytes(16))
    with authoring(ben) as author:
        for body in ({}, {"revision": b"\xc1", "via": "cli"}, {"revision": pack([]), "via": "cli"}):
            author.write("revision", body)
    ben.brain.add("after")
    assert ben.brain.push().sent == ana.brain.pull().received == 10
    third = other_machine(ana).join(bundle=ana.repo)
    assert texts(third) == ["after", "before"] and agree(ana, ben, third)
    assert third.json("status")["unreadable"] == third.brain.reindex().unreadable == 8
    assert [hit.text for hit in third.brain.search("after").results] == ["after"]
    assert {check.name: check.status for check in third.brain.doctor()}["readable"] == "warning"


def test_a_record_is_read_once_its_key_arrives(ana, relay, person, monkeypatch):
    ana.brain.add_remote("origin", relay.url)
    cleo = person("cleo").join(ana.brain.invite().invite, bundle=ana.repo)
    # The invite expires before Ana hears of Cleo, so Ana moves to a key that Cleo lacks.
    with monkeypatch.context() as patch:
        patch.setattr(team, "now", lambda: 1 << 62)
        ana.brain.sync()
    ana.brain.add("under the new key")
    ana.brain.push()
    cleo.brain.add("under the old key")
    cleo.brain.sync()
    assert cleo.brain.status().unreadable == 1 and texts(cleo) == ["under the old key"]
    ana.brain.sync()
    cleo.brain.pull()
    assert cleo.brain.status().unreadable == 0 and len(texts(cleo)) == 2 and agree(ana, cleo)


def test_a_body_that_was_withheld_is_asked_for_again(ana, ben):
    ana.brain.add("whole")
    ana.brain.sync()
    replica(ben).receive([decode(raws(ana)[-1])._replace(body=None).encode()])
    assert ben.brain.status().unreadable == 1
    assert ben.brain.pull().received == 1 and texts(ben) == ["whole"]


@pytest.mark.parametrize("kind", ["novel", "remove"])
def test_an_admins_unreadable_membership_record_stops_team_writes_only(ana, ben, kind):
    ana.brain.add("readable")
    with authoring(ana) as author:
        author.declare(kind, {"shape": "new"})
    ana.brain.push()
    ben.brain.sync()
    with pytest.raises(MemsyncError) as caught:
        ben.brain.add("blind")
    assert caught.value.code == "newer_version" and "upgrade" in caught.value.hint
    ben.brain.add("mine", private=True)
    assert texts(ben) == ["mine", "readable"] and ben.brain.status().unreadable == 1


def test_a_members_unreadable_membership_record_stops_nobody(ana, ben):
    with authoring(ben) as author:
        author.declare("novel", {})
    ben.brain.push()
    ana.brain.pull()
    assert ana.brain.status().unreadable == 1 and ana.brain.add("free").action == "added"
