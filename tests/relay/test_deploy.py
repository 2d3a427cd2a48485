import importlib.metadata
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import sysconfig
import urllib.request
import venv
from contextlib import contextmanager, suppress

import pytest
from packaging.requirements import Requirement
from websockets.sync.client import connect

from memsync.errors import MemsyncError
from memsync.sync.client import Connection, team_url
from tests.kit import BIN, ROOT, until
from tests.log.forging import agree, texts
from tests.relay.hosting import DEPLOY, PATIENCE, SECRET, journal, metrics, needed, refusal, team_of


def pins(file):
    return dict(re.findall(r"^([\w-]+)==(\S+)", file.read_text(), re.M))


def test_the_relays_pins_are_those_of_the_lock_file():
    wanted = pins(DEPLOY / "requirements.txt")
    assert sorted(wanted) == ["charset-normalizer", "lmdb", "msgpack", "pynacl", "websockets"]
    assert wanted.items() <= pins(ROOT / "requirements.lock").items()


def link_distribution(name, site):
    """As pip would install it, with what it requires, but with no network."""
    found = importlib.metadata.distribution(name)
    for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
        with suppress(FileExistsError):
            (site / top).symlink_to(found.locate_file(top))
    for each in map(Requirement, found.requires or ()):
        if each.marker is None or each.marker.evaluate({"extra": ""}):
            link_distribution(each.name, site)


def test_the_relay_does_everything_with_only_its_five_packages(ana, person, hosted, tmp_path):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    site = home / os.path.relpath(sysconfig.get_path("purelib"), sys.prefix)
    for name in pins(DEPLOY / "requirements.txt"):
        link_distribution(name, site)
    for package in (ROOT / "memsync", ROOT / "relay" / "memsync_relay"):
        (site / package.name).symlink_to(package)

    def python(script, *words):
        command = [home / "bin" / "python", "-I", "-c", script, *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)

    assert "No module named 'click'" in python("import click").stderr
    relay = hosted(python=home / "bin" / "python")
    ana.brain.add("stays")
    leaked = ana.brain.add("leaked").entry
    ana.brain.add_remote("origin", relay.url)
    ben = person("ben").join(ana.brain.invite().invite)
    ana.brain.erase(leaked.id)
    ben.brain.sync()
    ana.brain.remove_member("ben")
    assert texts(ben) == ["stays"] and "removed" in refusal(ben.brain.sync).message
    assert metrics(relay)["teams"] == 1
    for words in (["list"], ["backup", tmp_path / "copy"], ["drop", team_of(ana).hex(), "--yes"]):
        done = python(
            "from memsync_relay.command import main; main()", "--data", relay.data, *words
        )
        assert team_of(ana).hex() in done.stdout and not done.stderr
    assert "error" not in {line["level"] for line in journal(relay)}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is missing")
def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    unit = tmp_path / "memsync-relay.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/memsync/bin", str(BIN)))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stdout + done.stderr, done.stderr


@contextmanager
def running(command, **how):
    process = subprocess.Popen(command, **how)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()


@pytest.fixture
def balanced(hosted, certificate, tmp_path, monkeypatch):
    """The URL of an nginx that runs the shipped configuration, and the two relays behind it."""
    nginx = needed("nginx")
    relays = [hosted(env={"MEMSYNC_RELAY_SECRET": SECRET}) for _ in range(2)]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    site = (DEPLOY / "nginx.conf").read_text()
    for shipped, ours in {
        "127.0.0.1:8765 ": f"127.0.0.1:{relays[0].port} ",
        "127.0.0.1:8766 ": f"127.0.0.1:{relays[1].port} ",
        "listen 443 ": f"listen 127.0.0.1:{port} ",
        "/etc/ssl/memsync": str(certificate[0].parent),
    }.items():
        assert shipped in site
        site = site.replace(shipped, ours)
    assert len(re.findall(r"^\s*listen ", site, re.M)) == 1
    drafts = "".join(
        f"{name}_temp_path {tmp_path}/{name};"
        for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; worker_processes 2; pid {tmp_path}/nginx.pid; error_log stderr; events {{}}\n"
        f"http {{ access_log off; {drafts}\n{site}}}"
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))

    def is_up():
        assert process.poll() is None
        with suppress(OSError):
            return fetch(f"wss://127.0.0.1:{port}/healthz") == b"ok\n"

    with running([nginx, "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"]) as process:
        until(is_up)
        yield f"wss://127.0.0.1:{port}", relays


def fetch(url):
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context())
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), secure)
    with opener.open(url.replace("wss", "https", 1), timeout=PATIENCE) as response:
        return response.read()


def holders(relays, person):
    return [relay for relay in relays if (relay.data / team_of(person).hex()).exists()]


def test_behind_nginx_teams_spread_out_and_outlive_their_relay(balanced, person):
    url, relays = balanced
    with pytest.raises(OSError, match="404"):
        fetch(f"{url}/metrics")
    founders = {}
    for number in range(40):
        founder = person(f"p{number}").init()
        founder.brain.add("before")
        founder.brain.add_remote("origin", url)
        if not founders:
            assert refusal(founder.brain.push).code == "needs_secret"
        founder.brain.add_remote("origin", url, secret=SECRET)
        founder.brain.push()
        (holder,) = holders(relays, founder)
        founders[holder] = founder
        if len(founders) == 2:
            break
    home, spare = relays
    ana, eve = founders[home], founders[spare]
    invite = ana.brain.invite().invite
    ben, cleo = person("ben").join(invite), person("cleo").join(invite)
    assert holders(relays, ana) == [home]
    assert until(lambda: journal(home)[-1].get("forwarded_for")) == "127.0.0.1"

    # A daemon finds its way back when it renews its connection, so that is made frequent.
    script = (
        "from memsync.daemon import links; links.MAX_CONNECTION_AGE = 2; "
        "from memsync.cli import main; main()"
    )
    with running([sys.executable, "-c", script, "daemon", "run"], cwd=cleo.repo, env=cleo.env):

        def reaches(reader, text):
            with suppress(MemsyncError):  # nginx may not yet have noticed a change
                ben.brain.sync()
            return text in texts(reader)

        ben.brain.add("heard live")
        assert until(lambda: reaches(cleo, "heard live"))
        home.kill()
        ben.brain.add("during")
        cleo.brain.add("by the daemon")
        assert ben.brain.sync().sent and eve.brain.sync().sent == 0
        assert until(lambda: reaches(cleo, "during") and reaches(ben, "by the daemon"))

        home.start()
        ben.brain.add("after")
        until(lambda: reaches(cleo, "after") and metrics(home)["records_stored_total"] >= 3)
        until(lambda: metrics(spare)["connections"] == 0 and metrics(home)["connections"])
        spare.kill()
        cleo.brain.add("home again")
        assert until(lambda: reaches(ben, "home again"))
    assert ana.brain.sync().received == 5 and agree(ana, ben, cleo)
    assert eve.brain.sync().sent == 1


def test_no_call_through_tls_is_lost_to_a_session_ticket(balanced):
    """nginx sends its tickets just as the request is written, so the two sometimes collide."""
    url, secure = team_url(balanced[0], bytes(16)), ssl.create_default_context()
    for _ in range(300):
        with connect(url, ssl=secure, create_connection=Connection, proxy=None) as line:
            assert line.recv(PATIENCE)
