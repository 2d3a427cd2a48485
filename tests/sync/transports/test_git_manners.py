"""What syncing through git leaves alone, which URLs it takes, and that it asks nothing."""

import shlex
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memsync.errors import MemsyncError
from memsync.log import credentials
from memsync.sync import git_mirror
from memsync.sync.addresses import check_url
from tests.daemon.running import foreground, status
from tests.kit import BIN, git, until
from tests.log.forging import texts
from tests.sync.transports.carriers import bare

HOOKS = ("pre-push", "reference-transaction", "post-index-change", "pre-auto-gc", "post-checkout")


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def snapshot(who):
    paths = (p for p in who.repo.rglob("*") if p.is_file() and not p.is_relative_to(who.store))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def refs(host):
    return set(git(host, "for-each-ref").splitlines())


@pytest.fixture
def origin(ana, tmp_path):
    """Ana's clone has a commit there, and syncs through it by name."""
    made = bare(tmp_path / "origin.git")
    git(ana.repo, "remote", "add", "origin", made)
    git(ana.repo, "commit", "--allow-empty", "-m", "first")
    git(ana.repo, "push", "-q", "origin", "main")
    ana.brain.add_remote("git", "git+origin")
    return made


def teammate(person, ana, url):
    ben = person("ben")
    git(ben.repo, "remote", "add", "origin", url)
    return ben.join(ana.brain.invite().invite)


def test_the_clone_is_untouched_and_only_our_ref_changes_on_the_host(ana, origin, person, tmp_path):
    hosted = refs(origin)
    ben = teammate(person, ana, origin)
    ben.brain.add("from ben")
    ben.brain.push()
    (ana.repo / "staged").write_text("one")
    git(ana.repo, "add", "staged")
    (ana.repo / "staged").write_text("two")
    git(ana.repo, "tag", "-a", "-m", "unpushed", "v1")
    for name in HOOKS:
        script(ana.repo / ".git" / "hooks" / name, f"touch {tmp_path}/ran")
    before = snapshot(ana)
    ana.brain.add("from ana")
    assert ana.json("sync").items() >= {"sent": 1, "received": 1}.items()
    assert snapshot(ana) == before and not (tmp_path / "ran").exists()
    assert [row.split()[2][:13] for row in refs(origin) ^ hosted] == ["refs/memsync/"]


def test_run_from_a_git_hook_it_is_just_as_careful(ana, origin, tmp_path):
    tree, hooks = tmp_path / "tree", tmp_path / "hooks"
    git(ana.repo, "worktree", "add", "-q", tree)  # there, a hook is given GIT_DIR and its index
    ana.brain.add("from a hook")
    listing = f"find {ana.repo}/.git -name 'memsync*' -prune -o -type f -exec cksum {{}} +"
    sync = f"MEMSYNC_HOME={ana.home} {shlex.quote(str(BIN / 'memsync'))} sync"
    script(hooks / "pre-commit", f"{listing} >../before; {sync} && {listing} >../after")
    script(hooks / "reference-transaction", f"cat >>{tmp_path}/moved")
    git(tree, "-c", f"core.hooksPath={hooks}", "commit", "--allow-empty", "-m", "second")
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text() != ""
    assert all(
        row.endswith(("HEAD", "/tree")) for row in (tmp_path / "moved").read_text().split("\n")[:-1]
    )
    assert ana.brain.status().unpushed == 0


def test_a_relative_origin_is_found_from_any_folder(ana, origin, person):
    ben = teammate(person, ana, "../origin.git")
    (ben.repo / "deep").mkdir()
    ben.run("add", "from below", "--sync", cwd="deep")
    assert ana.brain.pull().received == 1


def test_a_missing_origin_says_how_to_add_it(person):
    ben = person("ben").init()
    ben.brain.add_remote("git", "git+origin")
    error = ben.error("sync")
    assert error["code"] == "bad_remote" and "git remote add origin URL" in error["hint"]


def test_pushes_go_past_a_read_only_mirror_to_the_pushurl(ana, origin, person, tmp_path):
    mirror = tmp_path / "mirrors" / origin.relative_to("/")
    git(tmp_path, "clone", "-q", "--mirror", origin, mirror)
    git(ana.repo, "remote", "set-url", "origin", mirror)
    git(ana.repo, "remote", "set-url", "--push", "origin", origin)
    ana.brain.add_remote("git", "git+origin")
    before = refs(mirror)
    for text in ("one", "two"):
        ana.brain.add(text)
        assert ana.brain.sync().sent == 1
    assert texts(teammate(person, ana, origin)) == ["one", "two"] and refs(mirror) == before


def test_with_no_git_installed_that_is_what_it_says(ana, origin, tmp_path):
    assert ana.error("sync", env={"PATH": str(tmp_path)})["hint"] == "install git"


REFUSED = [
    "git+ext::sh -c touch% ran",
    "git+fd::7",
    "git+ext://anything",
    "git+--upload-pack=touch ran",
    "git+-oProxyCommand=touch ran:repo",
    "git+ssh://-oProxyCommand=touch%20ran/repo",
    "git+ssh://git@-oProxyCommand=x/repo",
    "git+git@-oProxyCommand=x:repo",
    "git+https://ana:hunter2@127.0.0.1:1/repo",
    "git+https://hunter2@127.0.0.1:1/repo",
    "git+https://127.0.0.1:1/repo?token=hunter2",
    "git+ssh://ana:hunter2@127.0.0.1:1/repo",
    "git+ana:hunter2@127.0.0.1:repo",
    "ws://ana:hunter2@127.0.0.1:1",
    "git+",
    "git+origin\n--upload-pack=x",
]


def test_urls_that_could_run_commands_or_hold_passwords_are_refused_even_in_an_invite(
    ana, person, monkeypatch
):
    def never(*_, **__):
        pytest.fail("git was run for a URL that should have been refused")

    monkeypatch.setattr(git_mirror.Mirror, "_run", never)
    invite, ben = credentials.decode(ana.brain.invite().invite, "invite"), person("ben")
    for url in REFUSED:
        with pytest.raises(MemsyncError) as typed:
            ana.brain.add_remote("bad", url)
        with pytest.raises(MemsyncError) as invited:
            ben.join(invite._replace(remotes={"bad": url}).encode())
        for caught in (typed, invited):
            assert caught.value.code == "bad_remote" and "hunter2" not in caught.value.message, url
    assert ana.brain.remotes() == [] and not ben.store.exists()


def test_the_usual_ways_to_name_a_repository_are_taken():
    for target in (
        *("origin", "up-stream", "/srv/my repo.git", "file:///srv/-repo", "git@git.example:a/-b"),
        *("ssh://git@git.example:2222/a", "https://git.example/@a/b.git", "git@[::1]:repo"),
    ):
        assert check_url(f"git+{target}") == f"git+{target}"


@contextmanager
def asking_for_a_password():
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers.get("X-Job"))
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/repo.git", heard
        finally:
            server.shutdown()


def test_with_nobody_at_the_terminal_git_asks_for_nothing(ana, tmp_path):
    askpass = str(script(tmp_path / "askpass", f"touch {tmp_path}/asked; echo x"))
    env = {"GIT_ASKPASS": askpass, "SSH_ASKPASS": askpass, "no_proxy": "127.0.0.1"}
    git(ana.repo, "config", "core.askPass", askpass)
    git(ana.repo, "config", "http.extraHeader", "X-Job: the clone's own")
    with asking_for_a_password() as (url, heard):
        ana.brain.add_remote("git", f"git+{url}")
        assert "prompts disabled" in ana.error("sync", env=env)["message"]
        with foreground(ana, env=env):
            assert "prompts disabled" in until(lambda: status(ana).remotes[0].last_error)
    assert set(heard) == {"the clone's own"} and not (tmp_path / "asked").exists()


@pytest.fixture
def mute(ana, monkeypatch):
    """A git host that takes a connection and never answers."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        ana.brain.add_remote("git", f"git+http://127.0.0.1:{server.getsockname()[1]}/repo.git")
        yield server


def test_a_host_that_hangs_is_given_up_on(ana, mute, monkeypatch):
    monkeypatch.setattr(git_mirror, "QUICK_TIMEOUT", 0.5)
    with pytest.raises(MemsyncError, match="did not answer in time"):
        ana.brain.sync()


def test_a_host_that_hangs_neither_holds_up_a_stop_nor_keeps_a_git_alive(ana, mute):
    with foreground(ana) as process, mute.accept()[0] as call:
        assert not ana.json("daemon", "stop")["running"] and process.wait(60) == 0
        call.settimeout(60)
        assert until(lambda: call.recv(4096) == b"")
