"""Clocks that are years off. All that they decide is whether an invite has expired."""

import pytest

from tests.faults.crew import skewed


@pytest.fixture
def founder(ana, relay):
    ana.brain.add_remote("origin", relay.url)
    ana.brain.add("Deploy on Tuesdays.")
    return ana


def test_a_newcomer_whose_clock_is_ahead_is_told_to_check_it_and_can_then_join(founder, person):
    invite, ben = founder.brain.invite().invite, person("ben")
    error = ben.error("join", invite, env=skewed(7))
    assert error["code"] == "expired_invite" and "clock" in error["hint"]
    assert len(ben.join(invite).brain.list()) == 1


def test_a_clock_that_is_behind_makes_invites_that_it_cannot_get_past_the_relay(founder, person):
    invite = founder.json("invite", env=skewed(-9))["invite"]
    error = person("ben").error("join", invite, env=skewed(-9))
    assert error["code"] == "expired_invite" and "clock" in error["hint"]


def test_an_admin_whose_clock_is_ahead_ends_invites_early_but_voids_no_join(founder, person):
    invite = founder.brain.invite().invite
    ben = person("ben").join(invite)
    founder.run("sync", env=skewed(7))
    assert person("cy").error("join", invite)["code"] == "expired_invite"

    ben.brain.add("Never on Fridays.")
    ben.brain.sync()
    founder.brain.sync()
    assert len(founder.brain.list()) == 2
    assert founder.brain.status().digest == ben.brain.status().digest


def test_a_member_whose_clock_is_ahead_ends_no_invite(founder, person):
    invite = founder.brain.invite().invite
    person("ben").join(invite).run("sync", env=skewed(7))
    assert len(person("cy").join(invite).brain.list()) == 1


def test_an_edit_by_a_slow_clock_stands_and_does_not_backdate_the_entry(ana):
    first, second = (ana.brain.add(text).entry for text in ("One.", "Two."))
    ana.run("edit", second.id, "--text", "Two, later.", env=skewed(-9))
    expected = {(first.text, first.created), ("Two, later.", second.created)}
    assert {(entry.text, entry.created) for entry in ana.brain.list()} == expected
    ana.brain.reindex()
    assert {(entry.text, entry.created) for entry in ana.brain.list()} == expected


def test_an_edit_by_a_slow_clock_merges_and_does_not_backdate_the_entry(ana, ben):
    entry = ana.brain.add("One.").entry
    ana.brain.push()
    ben.brain.pull()
    ana.brain.edit(entry.id, title="Numbers")
    ben.run("edit", entry.id, "--text", "One, later.", env=skewed(-9))
    ben.brain.push()
    ana.brain.pull()
    merged = ana.brain.show(entry.id)
    assert (merged.title, merged.text, merged.created) == ("Numbers", "One, later.", entry.created)
