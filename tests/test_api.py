"""The public surface, and where a workspace lives."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import memsync
from tests.kit import Person, git

WORKER = """
import sys, memsync
name, shared = sys.argv[1:]
brain = memsync.open()
sys.stdin.read()
for number in range(8):
    brain.add(f"{name} note {number}")
    brain.add(f"common {number}")
    brain.edit(shared, tags=[f"{name}{number}"])
    assert len(brain.search(name, limit=50).results) >= number + 1
"""


def test_the_public_names_are_few_and_fixed():
    assert memsync.__all__ == [
        "Entry",
        "MemsyncError",
        "Workspace",
        "doctor",
        "init",
        "join",
        "open",
    ]
    assert all(getattr(memsync, name).__doc__ for name in memsync.__all__ if name != "Entry")
    assert not hasattr(memsync, "Store")


def test_results_are_frozen_values_with_the_json_of_the_command_line(ana, capfd):
    entry = ana.brain.add("one", tags="tag").entry
    assert isinstance(entry, memsync.Entry) and entry.tags == ("tag",)
    assert {entry} == {ana.brain.show(entry.id)}
    assert json.loads(json.dumps(entry.to_json())) == ana.json("show", entry.id)
    with pytest.raises(AttributeError):
        entry.text = "two"
    assert capfd.readouterr() == ("", "")


def test_a_front_end_is_credited_with_what_it_writes(ana):
    with ana.acting():
        assert memsync.open(ana.repo, via="mcp:zed").add("x").entry.via == "mcp:zed"
    assert [len(ana.brain.log(via=via)) for via in ("mcp", "mcp:zed", "cli")] == [1, 1, 0]


def test_outside_git_the_store_is_in_the_folder_and_outlives_git_init(tmp_path):
    (tmp_path / "plain/sub").mkdir(parents=True)
    (tmp_path / "plain/sub/AGENTS.md").write_text("Use pnpm")
    ana = Person("ana", tmp_path / "home", tmp_path / "plain").init()
    assert ana.open("sub").add("Use node", layer=".").entry.layer == "sub"
    assert (ana.repo / ".memsync").stat().st_mode & 0o777 == 0o700
    assert len(ana.brain.search("use").results) == 2
    git(ana.repo, "init")
    assert len(ana.open("sub").list()) == 1
    assert ".memsync" not in git(ana.repo, "status", "--porcelain")


def test_many_processes_add_edit_and_search_at_once_and_lose_nothing(ana):
    shared = ana.brain.add("shared").entry.id
    names = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot"]
    how = {"cwd": ana.repo, "env": ana.env, "stdin": subprocess.PIPE}
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, n, shared], **how) for n in names]
    for worker in workers:
        worker.stdin.close()
    assert [worker.wait() for worker in workers] == [0] * 6
    status = ana.brain.status()
    assert (status.entries, status.conflicts) == (1 + 6 * 8 + 8, 0)
    assert len(ana.brain.show(shared).tags) == 6 * 8
    assert len(ana.brain.search("note", limit=100).results) == 6 * 8
    assert ana.brain.reindex() == status
    assert "failed" not in {check.status for check in ana.brain.doctor()}


def test_threads_can_share_a_workspace(ana):
    (ana.repo / "AGENTS.md").write_text("a note")

    def work(number):
        id_ = ana.brain.add(f"note {number}").entry.id
        return id_ in {hit.id for hit in ana.brain.search("note", limit=50).results}

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(24)))


def test_an_entry_takes_only_its_own_fields_and_needs_them_all(ana):
    fields = vars(ana.brain.add("Use UTC.").entry)
    assert memsync.Entry(**fields).text == "Use UTC."
    with pytest.raises(TypeError, match="no field 'nonsense'"):
        memsync.Entry(**fields, nonsense=1)
    with pytest.raises(TypeError, match="needs the field"):
        memsync.Entry(text="Use UTC.")
