"""The line of commits on a git host: races, refusals and damage."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsync.errors import MemsyncError
from memsync.log.record import decode
from memsync.sync import git_processes
from memsync.sync import git_transport as transport
from memsync.sync.git_mirror import Mirror
from tests.kit import git
from tests.log.forging import agree, raws, replica, texts
from tests.sync.transports.carriers import bare, reachable


def ref(host):
    return git(host, "for-each-ref", "--format=%(refname)", "refs/memsync")


def head(host):
    return git(host, "rev-parse", ref(host))


def rewrite(host, files, parent="{}"):
    """Move the ref to a commit like its own, but for `files`. None deletes one."""

    def write(data, *words):
        done = subprocess.run(["git", "-C", host, *words], input=data, capture_output=True)
        return done.stdout.decode().strip()

    rows = {row.split("\t")[1]: row for row in git(host, "ls-tree", ref(host)).splitlines()}
    for name, data in files.items():
        rows[name] = data and f"100644 blob {write(data, 'hash-object', '-w', '--stdin')}\t{name}"
    tree = write("".join(f"{row}\n" for row in rows.values() if row).encode(), "mktree")
    parents = ["-p", parent.format(ref(host))] if parent else []
    git(host, "update-ref", ref(host), git(host, "commit-tree", "-m", "x", *parents, tree))


def hook(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def mirror(person):
    return next(path for path in (person.store / "git").iterdir() if path.is_dir())


def test_processes_that_push_at_once_lose_nothing(ana, host, person):
    invite = ana.brain.invite().invite
    people = [person(name).join(invite) for name in ("ben", "cleo", "dan")]

    def work(who, command):
        for n in range(2):
            who.run("add", f"{who.name} {command} {n}")
            who.run(command)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [*people, people[0]], ("push", "sync", "push", "sync")))
    assert ana.brain.pull().received == len(texts(ana)) == 8


@pytest.mark.parametrize("erasing", [False, True])
def test_a_push_that_is_overtaken_keeps_what_came_first(ana, ben, person, monkeypatch, erasing):
    entry = ana.brain.add("first").entry
    ana.brain.sync()
    ben.brain.add("slipped in")
    push = Mirror.push

    def overtaken(*arguments):
        monkeypatch.setattr(Mirror, "push", push)
        ben.brain.push()
        return push(*arguments)

    body = decode(next(raw for raw in raws(ana) if not decode(raw).header.membership)).body
    monkeypatch.setattr(Mirror, "push", overtaken)
    if erasing:
        ana.brain.erase(entry.id)
    else:
        ana.brain.add("second")
        ana.brain.push()
    assert (body in reachable(ana.repo.parent / "host.git")) != erasing
    expected = ["slipped in"] if erasing else ["first", "second", "slipped in"]
    assert texts(person("cleo").join(ana.brain.invite().invite)) == expected


def test_a_push_takes_nothing_in_and_a_dry_run_changes_nothing(ana, ben, host):
    ana.brain.add("from ana")
    ana.brain.push()
    for text in ("one", "two"):
        ben.brain.add(text)
        assert ben.brain.push().sent == 1
    before = head(host), raws(ben)
    assert ben.brain.push().sent == ben.brain.status().unpushed == 0
    assert ben.brain.pull(dry_run=True).received == 1 and (head(host), raws(ben)) == before
    assert ben.brain.sync().received == 1 and ana.brain.sync().received == 2 and agree(ana, ben)
    assert head(host) == before[0]


@pytest.mark.parametrize("is_empty", [True, False])
def test_a_sha256_repository_carries_a_team(ana, person, tmp_path, is_empty):
    host = bare(tmp_path / "new.git", "--object-format=sha256")
    if not is_empty:
        tree = git(host, "hash-object", "-w", "-t", "tree", "/dev/null")
        git(host, "update-ref", "HEAD", git(host, "commit-tree", "-m", "x", tree))
    ana.brain.add_remote("git", f"git+{host}")
    ben = person("ben").join(ana.brain.invite().invite)
    ben.brain.add("wide")
    assert ben.brain.push().sent == ana.brain.sync().received == 1 and len(head(host)) == 64


def test_a_hook_that_rejects_is_asked_once_and_its_words_reach_the_user(ana, host):
    hook(host / "hooks" / "pre-receive", "echo >> asked; echo 'blocked: object policy 7'; exit 1")
    ana.brain.add("waits")
    error = ana.error("push")
    assert "blocked: object policy 7" in error["message"] and "refs/memsync/" in error["hint"]
    assert (host / "asked").read_text() == "\n" and ana.brain.status().unpushed == 1
    (host / "hooks" / "pre-receive").unlink()
    assert ana.brain.push().sent == 1


def test_a_lock_left_on_the_host_is_named(ana, host, monkeypatch):
    monkeypatch.setattr(transport, "_MAX_TRIES_IF_STUCK", 2)
    ana.brain.push()
    (host / f"{ref(host)}.lock").touch()
    ana.brain.add("waits")
    with pytest.raises(MemsyncError) as caught:
        ana.brain.push()
    assert f"{ref(host)}.lock" in caught.value.hint


DAMAGE = {
    "reset": lambda host: git(host, "update-ref", ref(host), f"{ref(host)}~2"),
    "deleted": lambda host: git(host, "update-ref", "-d", ref(host)),
    "history cut off": lambda host: rewrite(host, {}, parent=None),
    "records lost": lambda host: rewrite(host, {"records-1": None}, parent="{}~1"),
    "records garbled": lambda host: rewrite(host, {"records-1": b"junk"}, parent="{}~1"),
    "tips garbled": lambda host: rewrite(host, {"tips": b"junk"}),
    "tips invented": lambda host: rewrite(host, {"tips": b"x" * 32}),
    "another's commit": lambda host: rewrite(host, dict.fromkeys(("FORMAT", "tips", "hollow"))),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_next_sync_heals_a_line_so_that_a_newcomer_gets_everything(ana, host, person, damage):
    invite = ana.brain.invite().invite
    for text in ("one", "two"):
        ana.brain.add(text)
        ana.brain.sync()
    DAMAGE[damage](host)
    ana.brain.sync()
    healed = head(host)
    ana.brain.sync()
    assert head(host) == healed and texts(person("ben").join(invite)) == ["one", "two"]


def test_a_line_in_a_newer_format_is_left_alone(ana, host):
    ana.brain.push()
    rewrite(host, {"FORMAT": b"memsync git 2\n"})
    before = head(host)
    ana.brain.add("waits")
    for call in (ana.brain.sync, ana.brain.push, ana.brain.pull):
        with pytest.raises(MemsyncError) as caught:
            call()
        assert caught.value.code == "newer_version" and head(host) == before


def test_one_who_has_not_heard_of_an_erase_does_not_push_the_body_back(ana, ben, host):
    entry = ana.brain.add("pasted").entry
    body = decode(raws(ana)[-1]).body
    ana.brain.push()
    ben.brain.pull()
    ana.brain.erase(entry.id)
    assert body not in reachable(host)
    ben.brain.add("unaware")
    assert ben.brain.push().sent == 1 and body not in reachable(host)


def test_a_body_that_the_line_lacks_is_supplied_by_one_who_has_it(ana, ben):
    ana.brain.add("whole")
    replica(ben).receive([decode(raws(ana)[-1])._replace(body=None).encode()])
    ben.brain.sync()
    assert ben.brain.status().unreadable == 1
    assert ana.brain.sync().sent == ben.brain.pull().received == 1 and texts(ben) == ["whole"]


def spoil(folder, data):
    for path in folder.glob("objects/*/*"):
        path.unlink()
        if data is not None:
            path.write_bytes(data)


WRECKS = {
    "objects gone": lambda folder: spoil(folder, None),
    "objects empty": lambda folder: spoil(folder, b""),
    "objects garbled": lambda folder: spoil(folder, b"junk" * 9),
    "no HEAD": lambda folder: (folder / "HEAD").unlink(),
    "config garbled": lambda folder: (folder / "config").write_text("[[["),
    "ref garbled": lambda folder: (folder / "refs" / "mirrored").write_text("junk"),
    "killed midway": lambda folder: [
        (folder / f"{name}.lock").touch() for name in ("refs/mirrored", "refs/draft", "packed-refs")
    ],
}


def test_a_wrecked_mirror_is_fetched_afresh_and_never_blamed_on_the_host(ana, ben, host):
    for name, wreck in WRECKS.items():
        ben.brain.add(f"before {name}")
        ben.brain.push()
        ana.brain.pull(dry_run=True)  # the mirror has it now, and the log does not
        wreck(mirror(ana))
        ana.brain.add(f"after {name}")
        before, done = head(host), ana.brain.sync()
        assert (done.sent, done.received) == (1, 1), name
        assert git(host, "rev-parse", f"{ref(host)}~1") == before, name


def test_a_push_that_is_killed_on_the_way_is_made_again(ana, ben, host):
    hook(host / "hooks" / "pre-receive", 'rm "$0"; kill -9 $PPID')
    ana.brain.add("gets there")
    with pytest.raises(MemsyncError):
        ana.brain.push()
    assert ana.brain.status().unpushed == ana.brain.push().sent == ben.brain.pull().received == 1


def test_a_host_that_is_away_does_not_cost_the_mirror(ana, host):
    ana.brain.push()
    (mirror(ana) / "witness").touch()
    shutil.rmtree(host)
    assert ana.error("sync")["code"] == "unreachable" and (mirror(ana) / "witness").exists()


def test_a_child_that_outlives_git_cannot_overwrite_what_git_said(tmp_path):
    with open(tmp_path / "said", "w+b", buffering=0) as shared:
        assert git_processes.read_output(shared) == b""
        shared.write(b"the cause")
        assert git_processes.read_output(shared) == b"the cause"
        assert shared.tell() == len(b"the cause")  # where that child will write
