"""Who may remove whom, and what becomes of keys, invites and work."""

from unittest import mock

import pytest

from memsync import MemsyncError
from memsync.log.chains import now
from tests.kit import Relay
from tests.log.forging import agree, authoring, texts
from tests.team.devices import hand, loot, meet, opens, records, tend


def current(person):
    return sorted(member.name for member in person.brain.members() if not member.removed)


def refusal(action, *arguments, **options):
    with pytest.raises(MemsyncError) as raised:
        action(*arguments, **options)
    return raised.value.code


def written(person, text):
    person.brain.add(text)
    return records(person)[-1]


def two_hours_later():
    return mock.patch("memsync.log.team.now", lambda: now() + 7_200_000)


def test_an_admin_is_removed_only_from_above(founder, recruit):
    ben, cho = recruit(founder, "ben", "admin"), recruit(founder, "cho", "admin")
    dev, eli = recruit(ben, "dev", "admin"), recruit(founder, "eli")
    meet(founder, ben, cho, dev, eli)
    for who, whom in [(ben, "ana"), (ben, "cho"), (cho, "dev"), (dev, "ben"), (eli, "dev")]:
        assert refusal(who.brain.remove_member, whom) == "forbidden"
    assert refusal(ben.brain.remove_member, "ben") == "forbidden"
    dev.brain.remove_member("eli")
    founder.brain.merge(dev.repo)
    founder.brain.remove_member("dev")
    assert current(founder) == ["ana", "ben", "cho"]


def test_no_two_admins_can_remove_each_other_whatever_they_write(founder, recruit):
    ben, cho = recruit(founder, "ben", "admin"), recruit(founder, "cho", "admin")
    meet(founder, ben, cho)
    for who, whom in [(ben, cho), (cho, ben), (ben, founder)]:
        fields = {"seat": whom.seat.id, "tips": [], "joins": []}
        with authoring(who) as author:
            author.declare("remove", fields)
    meet(founder, ben, cho)
    assert current(founder) == current(ben) == current(cho) == ["ana", "ben", "cho"]


def test_a_name_that_several_devices_have_is_refused_with_their_ids(founder, device):
    invite, ids = founder.brain.invite().invite, []
    for number, name in enumerate(["Alex", "Alex", "alex", "Alex Chen", "ben"]):
        each = device(f"d{number}")
        each.name = name
        founder.brain.merge(each.join_from(founder, invite).repo)
        ids.append(each.key.public.hex()[:12])
    error = founder.error("members", "remove", "ben", "Alex", "--force")
    assert error["code"] == "ambiguous_id" and len(current(founder)) == 6
    assert [id_ in error["message"] for id_ in ids] == [True, True, True, True, False]
    done = founder.run("members", "remove", ids[0].upper(), ids[1], " Ben ")
    assert current(founder) == ["Alex Chen", "alex", "ana"]
    assert ids[2] in done.stderr and ids[3] in done.stderr
    founder.brain.remove_member("Alex")
    assert current(founder) == ["Alex Chen", "ana"]
    assert {refusal(founder.brain.remove_member, who) for who in ("ben", "", "x")} == {"unknown_id"}


def test_closing_a_door_is_refused_while_the_pull_fails(ana, ben, relay, person):
    made = ana.brain.invite()
    person("cy").join(made.invite)
    relay.kill()
    size = len(records(ana))
    for words in (["members", "remove", "ben"], ["invite", "--revoke", made.id]):
        error = ana.error(*words)
        assert error["code"] == "unreachable" and "--force" in error["hint"]
    assert len(records(ana)) == size
    assert "members held" in ana.run("invite", "--revoke", made.id, "--force").stderr


@pytest.mark.parametrize("is_marked", [False, True], ids=["by the clock", "by a record"])
def test_a_laptop_that_joined_unseen_through_an_expired_invite_is_shut_out(
    founder, recruit, device, is_marked
):
    cy, _ = recruit(founder, "cy"), recruit(founder, "ben")
    laptop = device("laptop").join_from(founder, founder.brain.invite(expires="1h").invite)
    laptop.brain.add("written on the train")
    with two_hours_later():
        if is_marked:
            tend(founder)
        founder.brain.remove_member("ben")
    secret = written(founder, "after")
    meet(cy, laptop)  # an ordinary member hears of the join first
    meet(founder, cy, laptop)
    assert current(founder) == ["ana", "cy"]
    assert not opens(loot(records(founder), [laptop]), secret)
    assert texts(laptop) == [e.text for e in founder.brain.held()] == ["written on the train"]


def test_a_removal_shuts_every_live_invite_and_a_later_one_works(founder, recruit, device):
    recruit(founder, "ben")
    invite = founder.brain.invite().invite
    laptop = device("laptop").join_from(founder, invite)
    founder.brain.remove_member("ben")
    secret = written(founder, "after")
    assert refusal(device("spare").join_from, founder, invite) == "revoked_invite"
    meet(founder, laptop)
    assert not opens(loot(records(founder), [laptop], passes=[invite]), secret)
    later = founder.brain.invite().invite
    tend(founder)
    founder.brain.merge(device("cy").join_from(founder, later).repo)
    assert current(founder) == ["ana", "cy"]


@pytest.mark.parametrize("role", ["member", "admin"], ids=["unseen", "not theirs to revoke"])
def test_an_invite_that_a_removal_left_open_is_revoked_by_its_maker(founder, recruit, role):
    di, _ = recruit(founder, "di", "admin"), recruit(founder, "ben")
    meet(founder, di)
    made = founder.brain.invite(role=role)
    if role == "admin":
        meet(founder, di)
    warnings = [text for each in di.brain.remove_member("ben") for text in each.warnings]
    assert any(made.id[:8] in text for text in warnings) == (role == "admin")
    meet(founder, di)
    assert not opens(loot(records(founder), passes=[made.invite]), written(founder, "after"))


def test_a_forced_removal_keeps_unseen_joins_and_sends_nothing_that_their_invite_opens(
    ana, ben, relay, person
):
    invite = ana.brain.invite().invite
    person("cy").join(invite)
    relay.kill()
    ana.brain.remove_member("ben", force=True)
    ana.brain.add("Written meanwhile")
    relay.start()
    ana.brain.sync()
    assert current(ana) == ["ana", "cy"] and ana.brain.status().unpushed == 0
    (secret,) = [record for record in records(ana) if not record.header.membership]
    assert not opens(loot(records(ana), passes=[invite]), secret)


def test_removing_a_token_leaves_invites_working(ana, ben, person):
    ana.brain.token("ci")
    invite = ana.brain.invite().invite
    ana.brain.remove_member("ci")
    ana.brain.sync()
    person("cy").join(invite)
    ana.brain.pull()
    assert current(ana) == ["ana", "ben", "cy"]


def test_someone_who_leaves_keeps_their_credit_and_is_shut_out(ana, ben):
    ben.brain.add("before")
    ben.brain.push()
    ben.brain.add("never pushed")
    spare = ana.brain.invite()
    done = ana.run("members", "remove", "ben")
    assert "removed ben" in done.stdout and "are revoked" in done.stderr
    assert spare.id[:8] in done.stderr
    secret = written(ana, "after")
    ana.brain.push()
    assert ben.error("sync")["code"] == "removed"
    ana.brain.merge(ben.repo)
    assert [(e.text, e.author) for e in sorted(ana.brain.list(), key=lambda e: e.text)] == [
        ("after", "ana"),
        ("before", "ben"),
    ]
    assert [(m["name"], m["removed"]) for m in ana.json("members")] == [
        ("ana", False),
        ("ben", True),
    ]
    assert not opens(loot(records(ana), [ben]), secret)


def test_invites_are_listed_and_revoked_by_id_or_pasted_whole(ana, ben, person):
    first, second = ana.brain.invite(role="reader", expires="8d"), ana.brain.invite(expires="9d")
    person("cho").join(first.invite)
    assert "used by cho" in ana.run("invite", "--revoke", first.id[:8]).stderr
    assert ana.json("invite", "--revoke", second.invite)["id"] == second.id
    assert [(i["role"], i["state"], i["used_by"]) for i in ana.json("invite", "--list")] == [
        ("member", "live", ["ben"]),
        ("reader", "revoked", ["cho"]),
        ("member", "revoked", []),
    ]
    assert current(ana) == ["ana", "ben", "cho"]
    assert refusal(person("dev").join, first.invite) == "revoked_invite"
    assert refusal(ben.brain.revoke_invite, second.id) == "forbidden"
    foreign = person("eli").init().brain.invite().invite
    assert {refusal(ana.brain.revoke_invite, id_) for id_ in ("", "zz", foreign)} == {"unknown_id"}
    assert not opens(loot(records(ana), passes=[first.invite]), written(ana, "new"))


def test_a_key_that_a_teammate_may_have_passed_on_is_not_used_after_a_removal(founder, recruit):
    ben = recruit(founder, "ben", "admin")
    cho = recruit(ben, "cho")
    founder.brain.revoke_invite(ben.invite)  # a new key, made with no knowledge of Cho
    hand(ben, records(founder))
    tend(ben)  # seals it to Cho
    hand(founder, records(cho))
    founder.brain.remove_member("cho")
    secret = written(founder, "after")
    assert not opens(loot(records(founder) + records(ben), [cho]), secret)


def test_a_key_is_not_passed_on_by_someone_who_missed_the_join_that_was_removed(founder, recruit):
    ben, cho = recruit(founder, "ben"), recruit(founder, "cho")
    founder.brain.remove_member("cho")
    secret = written(founder, "after")
    hand(ben, [record for record in records(founder) if record.header.signer != cho.key.public])
    tend(ben)
    assert not opens(loot(records(founder) + records(ben), [cho], [cho.invite]), secret)


def test_a_key_is_not_passed_on_by_someone_who_missed_the_removal_behind_it(founder, recruit):
    ben, cho, dev = (recruit(founder, name) for name in ("ben", "cho", "dev"))
    meet(founder, ben, cho, dev)
    founder.brain.remove_member("dev")
    hand(ben, [record for record in records(founder) if record.header.type == "remove"])
    secret = written(ben, "after")  # with a key of Ben's own
    hand(cho, [record for record in records(ben) if record.header.signer == ben.key.public])
    tend(cho)
    assert not opens(loot(records(ben) + records(cho), [dev]), secret)
    meet(founder, ben, cho)
    assert texts(cho) == ["after"]


def test_removing_an_admin_does_not_for_a_moment_undo_the_removals_they_made(founder, recruit):
    ben = recruit(founder, "ben", "admin")
    cho, dev = recruit(founder, "cho"), recruit(founder, "dev")
    meet(founder, ben, cho, dev)
    ben.brain.remove_member("dev")
    secret = written(ben, "after")
    hand(cho, records(ben))
    ben.brain.invite()
    hand(founder, records(ben))
    founder.brain.remove_member("ben")
    hand(cho, [record for record in records(founder) if record.header.signer != ben.key.public])
    tend(cho)
    assert not opens(loot(records(founder) + records(cho), [dev]), secret)
    meet(founder, cho)
    assert current(cho) == ["ana", "cho"]


@pytest.fixture
def voided(founder, device):
    """Ben, who has joined and cannot know that his invite was revoked first."""
    made = founder.brain.invite()
    ben = device("ben").join_from(founder, made.invite)
    founder.brain.revoke_invite(made.id)
    return ben


def test_a_voided_device_is_told_and_keeps_the_work_of_all_its_clones(founder, voided, device):
    clone = device("ben").join_from(voided)
    voided.brain.add("here")
    clone.brain.add("there")
    meet(founder, voided)
    assert refusal(voided.brain.add, "more") == "voided" and texts(founder) == []
    voided.join_from(founder, founder.brain.invite().invite)
    meet(founder, voided, clone)
    assert texts(founder) == ["here", "there"] and agree(founder, voided, clone)
    size = len(records(founder))
    founder.brain.invite()
    meet(founder, voided, clone)
    assert all(record.header.membership for record in records(founder)[size:])


def test_the_recovery_key_brings_voided_work_back_too(founder, voided):
    voided.brain.add("mine")
    voided.join_from(founder, founder.brain.recovery_key())
    assert texts(voided) == ["mine"]


def test_what_a_voided_device_erased_is_not_published_when_it_joins_again(founder, voided):
    entry = voided.brain.add("a slip").entry
    hand(founder, records(voided))
    voided.brain.erase(entry.id)
    meet(founder, voided)
    voided.join_from(founder, founder.brain.invite().invite)
    meet(founder, voided)
    assert texts(founder) == texts(voided) == []


def test_a_member_whose_promotion_is_void_keeps_what_they_wrote_as_an_admin(founder, recruit):
    ben, promotion = recruit(founder, "ben"), founder.brain.invite(role="admin")
    ben.join_from(founder, promotion.invite).brain.add("as an admin")
    founder.brain.revoke_invite(promotion.id)
    meet(founder, ben)
    assert ben.seat.role == "member" and texts(founder) == texts(ben) == ["as an admin"]


def test_a_device_that_was_turned_away_keeps_saying_so_until_it_joins_again(ana, ben):
    ana.brain.remove_member("ben")
    error = ben.error("sync")
    assert error["code"] == "removed" and "does not reach the team" in error["hint"]
    assert "was removed" in ben.json("status")["warning"]
    assert "does not reach the team" in ben.run("status").stderr
    assert "does not reach the team" in ben.run("doctor", status=1).stdout
    assert "may never reach the team" in ben.run("add", "mine").stderr
    assert not ben.json("doctor", status=1)["ok"]
    ben.run("join", ana.brain.invite().invite)
    status = ben.json("status")
    assert (status["name"], status["warning"]) == ("ben", None)


def test_status_says_that_the_log_itself_holds_the_removal(ana, ben):
    ana.brain.remove_member("ben")
    ben.brain.merge(ana.repo)
    assert "does not reach the team: this device was removed" in ben.brain.status().warning


def test_a_remote_that_has_not_heard_of_a_removal_does_not_hide_it(ana, ben, tmp_path):
    stale = Relay(tmp_path / "stale")
    try:
        ben.brain.add_remote("stale", stale.url)
        ana.brain.remove_member("ben")
        assert "the other remote worked" in ben.error("sync")["message"]
        assert "was removed" in ben.brain.status().warning
    finally:
        stale.kill()


def test_a_promotion_and_a_move_from_a_team_of_one_keep_the_name(ana, ben, person):
    invite, cy = ana.brain.invite(role="admin").invite, person("cy").init()
    for each in (ben, cy):
        each.run("join", invite)
        status = each.json("status")
        assert (status["name"], status["role"]) == (each.name, "admin")


def test_work_under_a_void_join_is_held_and_adopted_in_its_authors_name(founder, device):
    invite = founder.brain.invite().invite
    eve = device("eve").join_from(founder, invite)
    entry = eve.brain.add("Retry 429s.").entry
    founder.run("invite", "--revoke", invite)
    founder.brain.merge(eve.repo)
    assert "eve via" in founder.run("members", "held").stdout
    founder.run("members", "held", "--adopt", entry.id)
    assert [(each.text, each.author) for each in founder.brain.list()] == [("Retry 429s.", "eve")]
