"""What a running daemon does about its remotes."""

import random
import shutil
import time
from pathlib import Path

from memsync.daemon import control
from memsync.daemon.links import FIRST_WAIT, backoff
from memsync.log import team
from memsync.log.chains import now
from tests.daemon.running import is_level, is_warm, needs_proc, states, status
from tests.kit import until
from tests.log.forging import agree, authoring, raws, texts
from tests.sync.transports.carriers import bare


def test_backoff_doubles_up_to_its_limit_and_no_two_wait_alike():
    chance = random.Random(1)
    for failures, most in ((0, FIRST_WAIT), (3, 8 * FIRST_WAIT), (9, 20), (10**9, 20)):
        waits = {backoff(failures, 20, chance) for _ in range(200)}
        assert len(waits) == 200
        assert most / 2 <= min(waits) < most * 0.55 and most * 0.95 < max(waits) <= most


def test_any_processs_write_goes_out_and_comes_in_with_no_sync(ana, ben, daemon):
    daemon(ana), daemon(ben)
    ana.run("add", "zebra from a command")
    ana.brain.add("not this", private=True)
    ben.brain.add("from the library")
    until(lambda: len(texts(ben)) == 2 and agree(ana, ben) and is_level(ana) and is_level(ben))
    assert [hit.text for hit in ben.brain.search("zebra").results] == ["zebra from a command"]
    assert ana.brain.status().unpushed == ben.brain.status().unpushed == 0


def test_it_follows_the_remotes_and_carries_records_between_them(ana, ben, daemon, tmp_path):
    daemon(ana)
    url = f"git+{bare(tmp_path / 'host.git')}"
    for each in (ana, ben):
        each.brain.add_remote("git", url)
    until(lambda: states(ana) == {"origin": "live", "git": "polling"})
    ben.brain.add("by relay")
    ben.brain.push("origin")
    until(lambda: texts(ana) == ["by relay"] and is_level(ana))
    assert ben.brain.push("git").sent == 0
    ana.brain.remove_remote("origin")
    until(lambda: "ws://" not in (ana.store / "daemon.json").read_text())
    ben.brain.add("by git")
    ben.brain.push("git")
    until(lambda: len(texts(ana)) == 2)
    assert ben.brain.push("origin").sent == 1


def test_it_follows_a_join_to_another_team(ana, relay, person, daemon):
    ana.brain.add_remote("origin", relay.url)
    ben = person("ben").init()
    ben.brain.add("brought along")
    process = daemon(ben)
    ben.join(ana.brain.invite().invite)
    ana.brain.add("welcome")
    ana.brain.push()
    until(lambda: texts(ben) == ["brought along", "welcome"])
    assert status(ben).pid == process.pid


def test_an_outage_shows_as_lag_and_an_error_and_ends_by_itself(
    ana, ben, relay, daemon, monkeypatch
):
    daemon(ana)
    for count, is_wiped in enumerate((False, True), 1):
        until(lambda: is_level(ana))
        relay.kill()
        ana.brain.add(f"during outage {count}")
        until(lambda: states(ana) == {"origin": "retrying"})
        (remote,) = ana.json("daemon", "status")["remotes"]
        assert remote["lag"] == 1 and relay.url in remote["last_error"] and remote["last_sync"]
        until(lambda: "Connection refused" in status(ana).remotes[0].last_error)
        monkeypatch.setattr(control, "now", lambda: now() + 3_600_000)
        assert status(ana).remotes[0].lag_seconds >= 3600
        if is_wiped:
            shutil.rmtree(relay.data)
        relay.start()
    until(lambda: is_level(ana))
    assert ben.brain.pull().received == 2
    assert "last error on origin" in ana.run("daemon", "status").stdout


def test_a_removed_device_is_told_so(ana, ben, daemon):
    daemon(ben)
    until(lambda: is_level(ben))
    ana.brain.remove_member("ben")
    assert until(lambda: "removed" in (status(ben).remotes[0].last_error or ""))


def test_no_keys_are_made_or_passed_on_while_it_cannot_hear_of_removals(ana, relay, daemon):
    ana.brain.add_remote("origin", relay.url)
    relay.kill()
    with authoring(ana) as author:
        team.invite(author, "member", 1)  # expired, which is a duty for an admin's daemon
    before = len(raws(ana))
    daemon(ana)
    until(lambda: states(ana) == {"origin": "retrying"})
    failed = (ana.store / "daemon.json").stat().st_mtime_ns
    until(lambda: (ana.store / "daemon.json").stat().st_mtime_ns > failed + 400_000_000)
    assert len(raws(ana)) == before
    relay.start()
    assert until(lambda: len(raws(ana)) > before)


def test_a_long_time_offline_grows_nothing_beside_the_log(ana, ben, relay, daemon):
    def beside_the_log():
        files = (path for path in ana.store.glob("[!.]*") if not path.name.startswith("log-"))
        return sum(path.stat().st_size for path in files if not path.is_dir())

    relay.kill()
    daemon(ana)
    until(lambda: states(ana) == {"origin": "retrying"} and is_warm(ana))
    before = beside_the_log()
    for n in range(60):
        ana.brain.add(f"offline {n}")
    assert status(ana).remotes[0].lag == 60 and beside_the_log() < before + 100
    relay.start()
    until(lambda: is_level(ana))
    assert ben.brain.pull().received == 60


@needs_proc
def test_daemons_go_quiet_whatever_they_are_tied_to(ana, ben, relay, daemon, tmp_path):
    processes = [daemon(each, "--listen", "127.0.0.1:0") for each in (ana, ben)]
    for each in (ana, ben):
        for name, process in zip(("ana", "ben"), processes, strict=True):
            each.brain.add_remote(name, process.url)  # each other, and themselves
        each.brain.add_remote("git", f"git+{bare(tmp_path / 'host.git')}")
        each.brain.add(f"from {each.name}")

    def effort():
        rows = (Path(f"/proc/{each.pid}/stat").read_text().split() for each in processes)
        ticks = sum(int(field) for row in rows for field in row[13:17])
        remotes = (*status(ana).remotes, *status(ben).remotes)
        return ticks, [(each.name, each.last_sync, each.lag, each.lag_seconds) for each in remotes]

    def is_still():
        before = effort()
        time.sleep(0.7)
        return effort() == before

    until(lambda: agree(ana, ben) and is_level(ana) and is_level(ben))
    assert until(is_still)
    relay.kill()
    until(lambda: states(ana)["origin"] == states(ben)["origin"] == "retrying")
    assert until(is_still)
