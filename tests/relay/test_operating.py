import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from memsync_relay.journal import Journal
from websockets.exceptions import ConnectionClosedOK

from memsync.log.crypto import KeyPair
from memsync.log.record import decode
from memsync.sync import frames
from tests.kit import until
from tests.log.forging import raws, resigned, texts
from tests.relay.hosting import (
    PATIENCE,
    Bare,
    dial,
    get,
    hear,
    journal,
    live,
    metrics,
    operate,
    refusal,
    team_of,
)


def founded(person, relay, name):
    founder = person(name).init()
    founder.brain.add(f"from {name}")
    founder.brain.add_remote("origin", relay.url)
    founder.brain.push()
    return founder


def listed(data):
    return {row["team"]: row for row in json.loads(operate(data, "list", "--json").stdout)}


def test_many_teams_arrive_at_once_and_each_is_listed(person, relay):
    assert "no teams" in operate(relay.data, "list").stderr
    founders = [person(f"p{number}").init() for number in range(8)]
    for each in founders:
        each.brain.add(f"from {each.name}")
        each.brain.add_remote("origin", relay.url)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda each: each.brain.sync().received, founders)) == {0}
    found = {team: (row["devices"], row["records"]) for team, row in listed(relay.data).items()}
    assert found == {team_of(each).hex(): (1, len(raws(each))) for each in founders}
    assert metrics(relay)["teams"] == 8


def test_tls_works_for_who_trusts_the_certificate_and_tells_who_does_not(
    ana, person, hosted, certificate, monkeypatch
):
    chain, key = certificate
    relay = hosted("--tls-cert", chain, "--tls-key", key)
    assert relay.url.startswith("wss://")
    ana.brain.add(text := "word " * 40_000 + "end")
    ana.brain.add_remote("origin", relay.url)
    error = refusal(ana.brain.push)
    assert re.search("TLS .* self.signed", error.message) and "SSL_CERT_FILE" in error.hint
    monkeypatch.setenv("SSL_CERT_FILE", str(chain))
    assert texts(person("ben").join(ana.brain.invite().invite)) == [text]
    ana.brain.add_remote("plain", relay.url.replace("wss", "ws"))
    assert refusal(lambda: ana.brain.push("plain")).code == "unreachable"
    assert "matching key" in operate(relay.data, "--tls-cert", chain, status=1).stderr


def test_metrics_are_prometheus_text_and_count_what_happened(ana, ben, relay):
    ana.brain.add("one")
    ana.brain.sync()
    until(lambda: metrics(relay)["connections"] == 0)
    before = metrics(relay)
    assert before["records_stored_total"] == len(raws(ana))
    ana.brain.add("two")
    forged = resigned(decode(raws(ana)[-1]), KeyPair(), chain=bytes(8)).encode()
    with live(relay, ana) as line:
        line.send(frames.encode("records", records=[forged]))
        hear(line, "ack")
        with dial(relay, team_of(ana)) as other:
            other.send(frames.encode("error", code='a"\nb', message="", hint=""))
            until(lambda: 'refusals_total{code="protocol"}' in metrics(relay))
        after = metrics(relay)
    assert {
        name: n - before.get(name, 0) for name, n in after.items() if n != before.get(name)
    } == {
        "connections": 1,
        "connections_total": 2,
        "records_stored_total": 1,
        "records_refused_total": 1,
        "received_bytes_total": len(raws(ana)[-1]) + len(forged),
        'refusals_total{code="protocol"}': 1,
    }
    response, text = get(relay, "/metrics")
    assert response.getheader("Content-Type").startswith("text/plain; version=0.0.4")
    family = r'# HELP (\w+) [^\n\\]+\n# TYPE \1 (gauge|counter)\n(\1(\{\w+="\w+"\})? \d+\n)*'
    assert re.sub(family, "", text) == ""
    for name, sort, *_ in re.findall(family, text):
        assert name.endswith("_total") == (sort == "counter")


def test_lines_that_nobody_reads_are_dropped_and_counted():
    reader, writer = os.pipe()
    log = Journal(writer)
    for _ in range(15_000):
        log.log("info", "event", padding="x" * 100)
    found = re.search(r"^memsync_relay_log_lines_dropped_total (\d+)", log.metrics({}), re.M)
    dropped = int(found[1])
    assert dropped > 0
    with open(reader, "rb") as lines:
        for _ in range(15_000 - dropped):
            assert b'"event"' in lines.readline()
    log.close()
    os.close(writer)


def test_a_full_stderr_pipe_stalls_neither_syncing_nor_stopping(person, hosted):
    reader, writer = os.pipe()
    with open(reader, "rb"), open(writer, "wb", buffering=0) as pipe:
        os.set_blocking(writer, False)
        while pipe.write(bytes(4096)):
            pass
        os.set_blocking(writer, True)
        relay = hosted(stderr=pipe)
        assert founded(person, relay, "ana").brain.status().unpushed == 0
        relay.process.terminate()
        assert relay.process.wait(PATIENCE) == 0


def test_sigterm_says_goodbye_waits_for_nobody_and_leaves_only_json_in_the_log(ana, ben, relay):
    with ExitStack() as stack:
        line = stack.enter_context(live(relay, ana))
        for mute in (Bare(relay), Bare(relay).upgrade(team_of(ana))):
            stack.enter_context(mute.socket)
        relay.process.send_signal(signal.SIGTERM)
        with pytest.raises(ConnectionClosedOK, match="going away"):
            line.recv(PATIENCE)
        assert relay.process.wait(PATIENCE) == 0
    lines = journal(relay)
    assert [lines[0]["event"], lines[1]["event"], lines[-1]["event"]] == [
        "started",
        "team_created",
        "stopped",
    ]
    assert all(line["level"] == "info" and line["time"].endswith("Z") for line in lines)


def test_a_backup_of_a_busy_relay_can_be_repeated_and_served(ana, person, hosted, tmp_path):
    relay, copy = hosted(), tmp_path / "backups" / "monday"
    ana.brain.add_remote("origin", relay.url)
    invite = ana.brain.invite().invite
    with ThreadPoolExecutor(1) as pool:
        copying = pool.submit(operate, relay.data, "backup", copy)
        while not copying.done():
            ana.brain.add(f"note {len(texts(ana))}")
            ana.brain.push()
        assert copying.result().stdout.startswith(f"copied {team_of(ana).hex()}")
    ana.brain.add("the last")
    ana.brain.push()
    operate(relay.data, "backup", copy)
    assert sorted(os.listdir(copy)) == sorted(os.listdir(relay.data))
    assert (copy / "secret").read_text() == (relay.data / "secret").read_text()
    assert "data folder itself" in operate(relay.data, "backup", relay.data, status=2).stderr

    first = relay.data
    relay.data = copy
    relay.restart()
    assert texts(person("ben").join(invite)) == texts(ana)
    assert "another relay is using" in operate(first, "backup", copy, status=1).stderr


def test_a_damaged_team_hides_no_other_and_keeps_its_earlier_backup(person, relay, tmp_path):
    teams = sorted(team_of(founded(person, relay, name)).hex() for name in ("ana", "eve"))
    relay.kill()
    operate(relay.data, "backup", tmp_path / "copy", teams[0][:12])
    (relay.data / teams[0] / "log-1.mdb").write_bytes(b"")
    assert ["warning" in row for row in listed(relay.data).values()] == [True, False]
    said = operate(relay.data, "backup", tmp_path / "copy", status=1).stderr
    assert f"copied 1 of 2 teams, but not {teams[0]}" in said
    assert [row["devices"] for row in listed(tmp_path / "copy").values()] == [1, 1]
    assert operate(relay.data, "drop", teams[0], "--yes").stdout.startswith("dropped")


def test_a_dropped_team_is_told_and_can_come_back_unless_it_is_blocked(person, hosted):
    relay = hosted(patch="serve._SWEEP_INTERVAL = 0.05")
    ana, eve = (founded(person, relay, name) for name in ("ana", "eve"))
    team = team_of(ana).hex()
    assert "--yes" in operate(relay.data, "drop", team, status=1).stderr
    assert "no team" in operate(relay.data, "drop", "", "--yes", status=1).stderr
    with live(relay, ana) as line, live(relay, eve) as other:
        operate(relay.data, "drop", team[:12], "--yes")
        assert refusal(lambda: hear(line)).code == "dropped"
        assert other.ping().wait(PATIENCE)
    assert not (relay.data / team).exists()
    assert ana.brain.push().sent == 1
    done = operate(relay.data, "drop", team, "--yes", "--block", "--json")
    assert refusal(ana.brain.push).code == "blocked"
    os.remove(json.loads(done.stdout)[0]["blocked_by"])
    assert ana.brain.push().sent == 1


def test_a_write_to_a_team_that_was_just_dropped_is_not_acknowledged(person, hosted):
    relay = hosted(patch="serve._SWEEP_INTERVAL = 600")
    ana = founded(person, relay, "ana")
    with live(relay, ana) as line:
        operate(relay.data, "drop", team_of(ana).hex(), "--yes")
        ana.brain.add("late")
        line.send(frames.encode("records", records=raws(ana)[-1:]))
        assert refusal(lambda: hear(line, "ack")).code == "dropped"
    assert ana.brain.push().sent == 2
