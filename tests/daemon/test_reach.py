"""Who can get at a daemon."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from memsync.errors import MemsyncError
from memsync.log.crypto import KeyPair
from memsync.sync import client
from memsync.sync.visit import GitSettings, Visit
from tests.daemon.running import is_level, needs_proc, status
from tests.kit import until
from tests.log.forging import raws, replica, texts


def listening_sockets(pid):
    def rows(name):
        table = Path(f"/proc/{pid}/net/{name}")
        return [row.split() for row in table.read_text().splitlines()[1:]] if table.exists() else []

    inodes = [row[9] for row in rows("tcp") + rows("tcp6") if row[3] == "0A"]
    inodes += [row[9] for row in rows("udp") + rows("udp6")]
    inodes += [row[6] for row in rows("unix") if row[3] == "00010000"]
    held = set()
    for handle in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(handle))
    return held & {f"socket:[{inode}]" for inode in inodes}


@needs_proc
def test_unless_told_to_listen_it_opens_no_port_and_its_files_are_private(ana, ben, daemon):
    quiet, listening = daemon(ana), daemon(ben, "--listen", "127.0.0.1:0")
    until(lambda: is_level(ana))
    assert [len(listening_sockets(each.pid)) for each in (quiet, listening)] == [0, 1]
    files = [ana.store, ana.store / "bell", *ana.store.glob("daemon*")]
    assert len(files) > 4 and [path for path in files if path.stat().st_mode & 0o077] == []


def test_a_web_page_and_a_stranger_are_turned_away(ana, person, daemon):
    ana.brain.add("ours")
    url, team, before = daemon(ana, "--listen", "127.0.0.1:0").url, replica(ana).team, raws(ana)
    for origin in ("https://page.example", "null", url.replace("ws", "http")):
        with pytest.raises(InvalidStatus, match="403"):
            connect(client.team_url(url, team), origin=origin, proxy=None)
    with pytest.raises(MemsyncError) as caught:
        client.fetch_membership(url, team, KeyPair())
    assert caught.value.code == "unknown_invite"
    site = GitSettings(ana.repo, ana.repo, False)
    with pytest.raises(MemsyncError) as caught:  # with a copy of the log, but no member's key
        client.visit(url, Visit(replica(ana), KeyPair(), True, True, pytest.fail, print, site))
    assert caught.value.code == "not_a_member"
    eve = person("eve").init()
    eve.brain.add_remote("ana", url)
    assert eve.error("sync")["code"] == "unknown_team"
    assert raws(ana) == before and status(ana).running


def test_an_invite_can_lead_to_the_inviters_own_daemon(ana, person, daemon):
    ana.brain.add("no relay anywhere")
    ana.brain.add_remote("ana", daemon(ana, "--listen", "127.0.0.1:0").url)
    ben = person("ben").join(ana.brain.invite().invite)
    daemon(ben)
    ben.brain.add("and back")
    assert until(lambda: texts(ana) == texts(ben) == ["and back", "no relay anywhere"])
