"""Work that a removal leaves without effect: its author keeps it, and an admin can adopt it."""

import shutil

import pytest

from memsync.brain.revision import make
from tests.log.forging import agree, authoring, texts
from tests.sync.transports.carriers import bare
from tests.team.devices import files_holding, hand, meet, records

STATE = {"kind": "note", "layer": ".", "text": "from my other clone"}


def credits(entries):
    return sorted((entry.text, entry.author) for entry in entries)


def test_what_a_forced_removal_had_not_seen_is_adopted_with_its_credit(ana, ben, relay, person):
    cy = person("cy").join(ana.brain.invite().invite)
    entry = ben.brain.add("Retry 429s.").entry
    ben.brain.push()
    cy.brain.pull()
    relay.kill()
    ana.run("members", "remove", "ben", "--force")
    relay.start()
    ana.brain.sync()
    cy.brain.sync()
    assert texts(cy) == [] and "Retry 429s." in ana.run("members", "held").stdout
    assert [(e["id"], e["author"]) for e in ana.json("members", "held")] == [(entry.id, "ben")]
    assert cy.error("members", "held", "--adopt", entry.id)["code"] == "forbidden"
    assert ana.error("members", "held", "--adopt", entry.id, "zz")["code"] == "unknown_id"
    assert ana.error("members", "held", "--adopt", status=2)["code"] == "usage"
    assert [e["id"] for e in ana.json("members", "held", "--adopt", entry.id[:6])] == [entry.id]
    ana.brain.sync()
    cy.brain.sync()
    assert cy.brain.list() == [entry] and ana.brain.held() == []


@pytest.fixture
def leaver(founder, recruit):
    """Ben, who added one entry and edited another before he heard that he was removed."""
    founder.shared = founder.brain.add("one\ntwo\nthree\nfour").entry.id
    ben = recruit(founder, "ben")
    ben.brain.edit(ben.brain.add("a draft").entry.id, text="a lesson")
    ben.brain.edit(founder.shared, text="ONE\ntwo\nthree\nfour")
    founder.brain.remove_member("ben")
    ben.brain.merge(founder.repo)
    return ben


def test_its_author_keeps_it_as_private_entries_with_their_history(leaver):
    assert texts(leaver, scope="private") == ["ONE\ntwo\nthree\nfour", "a lesson"]
    assert texts(leaver, scope="team") == ["one\ntwo\nthree\nfour"]
    (found,) = leaver.brain.search("lesson").results
    assert {version.text for version in leaver.brain.history(found.id)} == {"a draft", "a lesson"}


def test_an_adopted_edit_merges_and_replaces_the_private_copy(founder, leaver):
    founder.brain.edit(founder.shared, text="one\ntwo\nthree\nFOUR")
    meet(founder, leaver)
    assert credits(founder.brain.held()) == [("ONE\ntwo\nthree\nfour", "ben"), ("a lesson", "ben")]
    founder.brain.held(adopt=[founder.shared])
    leaver.join_from(founder, founder.brain.invite().invite)
    meet(founder, leaver)
    assert texts(founder) == ["ONE\ntwo\nthree\nFOUR"] and agree(founder, leaver)
    assert texts(leaver, scope="private") == ["a lesson"]


def test_a_copy_that_its_author_erased_or_edited_stays_as_they_left_it(founder, leaver):
    copies = {entry.text[:3]: entry.id for entry in leaver.brain.list(scope="private")}
    leaver.brain.erase(copies["ONE"])
    leaver.brain.edit(copies["a l"], text="my lesson")
    meet(founder, leaver)
    founder.brain.held(adopt=[entry.id for entry in founder.brain.held()])
    leaver.join_from(founder, founder.brain.invite().invite)
    assert texts(leaver, scope="private") == ["my lesson"]


def test_erasing_the_entry_erases_the_copy_of_a_held_edit(founder, leaver):
    founder.brain.erase(founder.shared)
    meet(founder, leaver)
    assert texts(leaver) == ["a lesson"] and not files_holding([b"ONE\ntwo"], leaver.store)


def test_what_is_written_under_an_old_seat_after_a_new_invite_reaches_the_team(founder, leaver):
    old_seat = next(iter(leaver.roster.removals))
    leaver.join_from(founder, founder.brain.invite().invite)
    with authoring(leaver) as author:  # as a clone of the first release that had not synced
        body = {"revision": make("late", (), STATE).raw, "via": "cli"}
        key = author.log.get(author.log.last).header.key
        author.log.put(author.compose("revision", old_seat, None, body, key))
    meet(founder, leaver)
    assert ("from my other clone", "ben") in credits(founder.brain.list())
    assert texts(leaver, scope="private") == sorted(e.text for e in founder.brain.held())


def test_what_its_author_erased_is_not_offered_for_adoption(founder, recruit):
    ben = recruit(founder, "ben")
    slip = ben.brain.add("a slip").entry
    founder.brain.remove_member("ben")
    founder.brain.merge(ben.repo)
    assert len(founder.brain.held()) == 1
    ben.brain.erase(slip.id)
    hand(founder, records(ben))
    assert founder.brain.held() == []


def test_work_that_the_first_release_had_dropped_comes_back_on_upgrading(
    ana, person, tmp_path, first_release
):
    ana.brain.add_remote("origin", f"git+{bare(tmp_path / 'host.git')}")
    ben = person("ben")
    ben.run("join", ana.brain.invite().invite, "--name", "ben", env=first_release)
    ben.run("add", "never pushed", env=first_release)
    ana.brain.remove_member("ben")
    ben.run("pull", env=first_release, status=1)
    assert ben.json("list", env=first_release) == []
    assert [(e["text"], e["scope"]) for e in ben.json("list")] == [("never pushed", "private")]


def test_work_under_a_void_second_join_is_credited_to_the_name_of_the_first(founder, leaver):
    invite = founder.brain.invite().invite
    leaver.join_from(founder, invite)
    leaver.brain.add("back again")
    founder.brain.revoke_invite(invite)
    founder.brain.merge(leaver.repo)
    assert [member.name for member in founder.brain.members()] == ["ana", "ben"]
    assert ("back again", "ben") in credits(founder.brain.held())


def test_someone_removed_who_gives_their_name_reaches_their_work_from_a_new_clone(leaver):
    shutil.rmtree(leaver.repo)
    leaver.repo.mkdir()
    assert "a lesson" in texts(leaver.join(), scope="private")
