import http.client
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from memsync.errors import MemsyncError
from memsync.log.chains import Log
from memsync.log.crypto import KeyPair
from memsync.log.record import decode
from memsync.log.store import Store
from memsync.sync import client, frames, handshake
from memsync.sync.visit import Visit
from tests.kit import BIN
from tests.log.forging import agree, authoring, device, raws, replica, resigned, texts
from tests.relay.hosting import dial, wipe


def stored(relay):
    return {file: file.read_bytes() for file in relay.data.rglob("*.mdb")}


def folder_of(relay, person):
    return relay.data / person.brain.status().team


def test_healthz_answers_and_other_paths_do_not(relay):
    for path, status in (("/healthz", 200), ("/", 404), ("/../x", 404), ("/" + "0" * 32, 426)):
        connection = http.client.HTTPConnection("127.0.0.1", relay.port, timeout=10)
        connection.request("GET", path)
        assert connection.getresponse().status == status
        connection.close()
    with pytest.raises(InvalidStatus, match="403"), dial(relay, bytes(16), origin="http://page"):
        pass
    relay.process.terminate()
    assert relay.process.wait(10) == 0


def test_what_was_acknowledged_survives_a_kill(ana, ben, relay):
    ana.brain.add("durable")
    ana.brain.push()
    relay.kill()
    relay.start()
    assert ben.brain.pull().received == 1


@pytest.mark.parametrize("role", ["member", "reader"])
def test_a_wiped_relay_is_refilled_by_a_replica_it_never_met(ana, ben, person, relay, role):
    ben.brain.add("from ben")
    ben.brain.push()
    ana.brain.sync()
    invite = ana.brain.invite(role=role).invite
    cleo = person("cleo").join(invite, bundle=ana.repo)
    wipe(relay)
    with pytest.raises(MemsyncError, match="does not have this team"):
        person("dan").join(invite)
    assert cleo.brain.push().sent == 1
    assert texts(person("dan").join(invite)) == ["from ben"]
    wipe(relay)
    assert ben.brain.status().unpushed == 0 and ben.brain.sync().sent == 1


def test_many_replicas_refill_and_sync_at_once(ana, person, relay):
    ana.brain.add_remote("origin", relay.url)
    invite = ana.brain.invite().invite
    people = [person(f"p{n}").join(invite, bundle=ana.repo) for n in range(5)]
    for each in people:
        each.brain.add(f"from {each.name}")
    wipe(relay)
    with ThreadPoolExecutor(5) as pool:
        for _ in range(2):
            list(pool.map(lambda each: each.brain.sync(), people))
    assert len(texts(people[0])) == 5 and agree(*people)


def test_a_stranger_with_a_copy_of_the_log_reads_and_stores_nothing(ana, relay):
    ana.brain.add_remote("origin", relay.url)
    here, heard = replica(ana), []
    for _ in ("before the relay has the team", "and after"):
        ana.brain.add(f"news {len(stored(relay))}")
        with authoring(ana) as author:
            author.declare("name", {"serial": 9}, {"name": "not yet pushed"})
        before = stored(relay), os.listdir(relay.data)
        with pytest.raises(MemsyncError, match="not on the team"):
            client.visit(relay.url, Visit(here, KeyPair(), True, True, heard.append, print, None))
        with pytest.raises(MemsyncError, match=r"no record of this invite|does not have this team"):
            client.fetch_membership(relay.url, here.team, KeyPair())
        assert (stored(relay), os.listdir(relay.data)) == before and not heard
        ana.brain.push()


def test_teams_on_one_relay_are_kept_apart(ana, person, relay):
    eve = person("eve").init()
    for each in (ana, eve):
        each.brain.add(f"from {each.name}")
        each.brain.add_remote("origin", relay.url)
        each.brain.sync()
    with pytest.raises(MemsyncError, match="not on the team"):
        client.visit(relay.url, Visit(replica(ana), device(eve), True, True, print, print, None))
    assert ana.brain.sync().received == 0 and texts(eve) == ["from eve"]


def test_a_replayed_greeting_or_junk_is_turned_away_and_the_relay_carries_on(ana, ben, relay):
    team = replica(ana).team
    with dial(relay, team) as socket:
        hello = handshake.hello(socket.recv(), team, device(ana), guest=False)
    for data in (hello, b"\xc1", "text", frames.encode("records", records=raws(ana))):
        with dial(relay, team) as socket, pytest.raises(MemsyncError, match="broke the memsync"):
            socket.recv()
            socket.send(data)
            frames.decode(socket.recv(), "welcome")
    with dial(relay, team) as socket, pytest.raises(ConnectionClosed):
        socket.recv()
        socket.send(bytes(frames.MAX_FRAME + 1))
        socket.recv()
    assert ben.brain.sync().sent == 0
    assert '"level": "error"' not in Path(f"{relay.data}.log").read_text()


def test_a_forged_record_is_refused_by_the_relay_and_stays_unpushed(ana, ben):
    ben.brain.add("sound")
    forged = resigned(decode(raws(ben)[-1]), KeyPair(), chain=bytes(8))
    with authoring(ben) as author:
        author.log.put(forged)
    with pytest.raises(MemsyncError, match="signature is false"):
        ben.brain.push()
    assert ana.brain.pull().received == 1 and ben.brain.status().unpushed


def test_the_relay_holds_no_text_names_or_keys(person, relay):
    ana = person("anastasia").init()
    entry = ana.brain.add("marmalade", title="quince", tags=["damson"], layer="orchard").entry
    ana.brain.add_remote("origin", relay.url)
    invite = ana.brain.invite().invite
    person("benedict").join(invite)
    with Store(ana.store).read() as txn:
        keys = [key for _, key in Log(txn).keys.items()]
    words = f"anastasia benedict marmalade quince damson orchard {entry.id} {invite}".encode()
    held = b"".join(stored(relay).values())
    assert decode(raws(ana)[-1]).signature in held and keys
    assert not [secret for secret in (*words.split(), *keys, device(ana).seed) if secret in held]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [("log-1.mdb", b"", "is damaged"), ("FORMAT", b"memsync store 9", "needs an upgrade")],
)
def test_a_store_the_relay_cannot_open_is_reported_to_both_sides_and_left_alone(
    ana, ben, relay, file, content, cause
):
    relay.kill()
    (folder_of(relay, ana) / file).write_bytes(content)
    relay.start()
    with pytest.raises(MemsyncError, match=cause) as caught:
        ana.brain.sync()
    assert str(relay.data) not in caught.value.message
    relay.process.terminate()
    relay.process.wait(10)
    assert str(relay.data) in Path(f"{relay.data}.log").read_text()
    assert (folder_of(relay, ana) / file).read_bytes() == content


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_relay_with_a_full_disk_acknowledges_nothing_and_recovers(ana, ben, relay):
    ana.brain.add("word " * 50_000)
    limits = resource.prlimit(relay.process.pid, resource.RLIMIT_FSIZE)
    size = (folder_of(relay, ana) / "log-1.mdb").stat().st_size
    resource.prlimit(relay.process.pid, resource.RLIMIT_FSIZE, (size, limits[1]))
    with pytest.raises(MemsyncError, match="its disk is full"):
        ana.brain.push()
    assert ana.brain.status().unpushed == 1 and ben.brain.pull().received == 0
    resource.prlimit(relay.process.pid, resource.RLIMIT_FSIZE, limits)
    assert ana.brain.push().sent == 1


def test_a_relay_that_cannot_start_says_why(relay):
    for data, listen, cause in [
        (f"{relay.data}-2", f"127.0.0.1:{relay.port}", "cannot listen"),
        (relay.data, "127.0.0.1:0", "another relay is using"),
        (relay.data, "nowhere", "not an address"),
        (f"{relay.data}.log", "127.0.0.1:0", "Not a directory"),
    ]:
        command = [BIN / "memsync-relay", "--data", data, "--listen", listen]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1 and cause in done.stderr and "\nhint: " in done.stderr


def test_the_relay_loads_none_of_the_developers_packages():
    script = "import sys, memsync_relay.command; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"click", "rich", "pycrdt", "tantivy", "memsync.brain"} & set(loaded)
