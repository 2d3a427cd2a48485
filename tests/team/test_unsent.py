"""What has never left a store does not leave it under a key that is known to be unsafe."""

from unittest import mock

import pytest

from memsync.errors import MemsyncError
from memsync.log.chains import Log
from memsync.log.record import decode
from memsync.log.store import Store
from memsync.sync.session import Session
from memsync.team.sync import replica_of
from tests.daemon.running import foreground, is_level
from tests.kit import exchange, until
from tests.log.forging import agree, texts
from tests.sync.transports.carriers import bare
from tests.team.devices import loot, meet, opens


def stored(person):
    """Unlike `records`, this lets nothing leave."""
    with Store(person.store).read() as txn:
        return [decode(raw) for _, raw in Log(txn).since(0)]


def exposed(holder, writer, removed):
    """The writer's revisions, among the holder's records, that the removed person can open."""
    everything, signer = stored(holder), writer.project.device.public
    keys = loot(everything, [removed])
    written = (r for r in everything if r.header.signer == signer and r.body)
    return [r for r in written if not r.header.membership and opens(keys, r)]


def team_on(url, ana, person):
    ana.brain.add_remote("origin", url)
    return [person(name).join(ana.brain.invite().invite) for name in ("ben", "cy")]


@pytest.mark.parametrize("carrier", ["relay", "git"])
def test_a_teammate_who_had_not_pulled_sends_nothing_under_the_old_key(
    ana, person, relay, tmp_path, carrier
):
    url = relay.url if carrier == "relay" else f"git+{bare(tmp_path / 'host.git')}"
    ben, cy = team_on(url, ana, person)
    dee = person("dee").join(ana.brain.invite().invite)
    eli = person("eli").join(ana.brain.invite().invite)
    ben.brain.add("first")
    ben.brain.push()
    dee.brain.pull()
    ben.brain.add("second")
    ben.brain.push()
    ana.brain.remove_member("ben")
    cy.run("add", "by add --sync", "--sync")
    dee.brain.add("by push")
    assert dee.brain.push().sent == 1 and dee.brain.status().unpushed == 0
    assert "first" in texts(dee)  # although the removal names a later record than Dee had
    eli.brain.add("by bundle")
    eli.brain.bundle(tmp_path / "eli.bundle")
    ana.brain.merge(tmp_path / "eli.bundle")
    ana.brain.pull()
    assert len(texts(ana)) == 5 and not any(exposed(ana, each, ben) for each in (cy, dee, eli))


def test_a_stale_remote_gets_nothing_before_the_others_are_heard(ana, person, relay, tmp_path):
    stale = f"git+{bare(tmp_path / 'stale.git')}"
    ben, cy = team_on(relay.url, ana, person)
    cy.brain.remove_remote("origin")
    for name, url in [("stale", stale), ("origin", relay.url), ("down", "git+/nowhere.git")]:
        cy.brain.add_remote(name, url)
    ana.brain.remove_member("ben")
    cy.brain.add("news")
    assert "the other remotes worked" in cy.error("push")["message"]
    ana.brain.add_remote("stale", stale)
    assert ana.brain.pull("stale").received == 1 and not exposed(ana, cy, ben)


def test_a_push_that_reached_nobody_leaves_the_work_unsent(ana, person, relay):
    ben, cy = team_on(relay.url, ana, person)
    cy.brain.add("while it was down")
    relay.kill()
    cy.error("sync")
    relay.start()
    ana.brain.remove_member("ben")
    cy.brain.sync()
    assert ana.brain.pull().received == 1 and not exposed(ana, cy, ben)


def test_a_daemon_hears_each_remote_before_it_sends_to_any(ana, person, relay, tmp_path):
    ben, cy = team_on(f"git+{bare(tmp_path / 'host.git')}", ana, person)
    cy.brain.add_remote("stale", relay.url)
    ana.brain.remove_member("ben")
    cy.brain.add("before the daemon")
    with foreground(cy):
        cy.brain.add("beside the daemon")
        until(lambda: is_level(cy))
    ana.brain.add_remote("stale", relay.url)
    assert ana.brain.pull("stale").received == 2 and not exposed(ana, cy, ben)


def test_a_listening_daemon_hears_its_caller_first(founder, recruit):
    ben, cy = recruit(founder, "ben"), recruit(founder, "cy")
    founder.brain.remove_member("ben")
    cy.brain.add("news")
    with foreground(cy, "--listen", "127.0.0.1:0") as daemon:
        founder.brain.add_remote("cy", daemon.url)
        founder.brain.pull()
    assert texts(founder) == ["news"] and not exposed(founder, cy, ben)


def test_only_what_never_left_is_rewritten_and_erases_follow_it(founder, recruit, tmp_path):
    ben, cy = recruit(founder, "ben"), recruit(founder, "cy", "admin")
    cy.brain.add("left")
    cy.brain.bundle(tmp_path / "taken.bundle")
    left = stored(cy)
    cy.brain.erase(cy.brain.add("a slip").entry.id)
    cy.brain.edit(cy.brain.add("draft").entry.id, text="stayed")
    cy.run("init", "--name", "Cyrus")
    cy.brain.invite()
    before = cy.brain.list()
    founder.brain.remove_member("ben")
    cy.brain.merge(founder.repo)
    founder.brain.merge(cy.repo)
    assert stored(cy)[: len(left)] == left and founder.brain.list() == cy.brain.list() == before
    keys = loot(stored(founder), [ben])
    assert not any(r.body and opens(keys, r) for r in stored(founder) if r not in left)
    assert founder.brain.status().unreadable == 0 and cy.json("doctor")["ok"]


def test_a_write_that_races_a_session_stays_behind(founder, recruit):
    cy = recruit(founder, "cy")
    sessions = [Session(replica_of(each.project), live=True) for each in (founder, cy)]
    cy.brain.add("news")
    exchange(*sessions)
    assert texts(founder) == []
    replica_of(cy.project).release()
    exchange(*sessions)
    assert texts(founder) == ["news"]


def test_a_store_that_cannot_be_written_still_gives_its_unpushed_work(founder, recruit):
    cy, write = recruit(founder, "cy"), Store.write
    cy.brain.add("news")

    def refuse_cys(store):
        if store.folder == cy.store:
            raise MemsyncError("unusable_path", "it is read-only", "none")
        return write(store)

    with mock.patch.object(Store, "write", refuse_cys):
        founder.brain.merge(cy.repo)
    meet(founder, cy)
    assert texts(founder) == ["news"] and agree(founder, cy)


def test_a_removed_devices_last_work_is_kept_from_others_who_were_removed(ana, person, tmp_path):
    ben, cy = team_on(f"git+{bare(tmp_path / 'host.git')}", ana, person)
    cy.brain.add("never pushed")
    ana.brain.remove_member("ben", "cy")
    assert cy.error("sync")["code"] == "removed" and texts(cy) == ["never pushed"]
    ana.brain.sync()
    assert [e.text for e in ana.brain.held()] == ["never pushed"] and not exposed(ana, cy, ben)
    ana.brain.add("after")
    assert not exposed(ana, ana, cy)


def test_the_first_release_reads_rewritten_and_adopted_records(ana, person, relay, first_release):
    ben, cy = team_on(relay.url, ana, person)
    old = person("old")
    old.run("join", ana.brain.invite().invite, "--name", "old", env=first_release)
    kept = ben.brain.add("held").entry
    ana.brain.remove_member("ben")
    ana.brain.merge(ben.repo)
    ana.brain.held(adopt=[kept.id])
    cy.brain.add("rewritten")
    for each in (ana, cy):
        each.brain.push()
    old.run("sync", env=first_release)
    shown = {(entry["text"], entry["author"]) for entry in old.json("list", env=first_release)}
    assert shown == {("held", "ben"), ("rewritten", "cy")}
