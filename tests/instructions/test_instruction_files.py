import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memsync.instructions import InstructionFiles, gather
from memsync.system import file_stamp


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "caches/worktree"


@pytest.fixture
def look(checkout, cache):
    """What a new process sees. Waiting first lets it trust the cache that it leaves."""

    def look():
        settle(checkout.root)
        return [section.text for section in InstructionFiles(checkout.root, cache).sections()]

    return look


def settle(path):
    coarse = path.stat().st_ctime_ns % 10**9 == 0
    time.sleep(2.1 if coarse else 0.05)


def record(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a[0]) or real(*a, **k))
    return calls


def test_with_nothing_changed_no_parser_or_subprocess_is_even_imported(checkout, cache, look):
    checkout.git("init").write({"AGENTS.md": "@x.md", ".gitignore": "out", "out/x": ""})
    look()
    script = (
        "import sys; from pathlib import Path; from memsync.instructions import InstructionFiles\n"
        "files = InstructionFiles(Path(sys.argv[1]), Path(sys.argv[2])); files.refresh()\n"
        "heavy = {'subprocess', 'markdown_it', 'hashlib', 'memsync.instructions.document'}\n"
        "print(files.sections()[0].text, heavy & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, checkout.root, cache]
    assert subprocess.check_output(command, text=True, cwd=Path(__file__).parents[2]) == (
        "@x.md set()\n"
    )
    assert {folder.stat().st_mode & 0o777 for folder in (cache, cache.parent)} == {0o700}


def test_only_what_changed_is_listed_or_parsed_again(checkout, look, monkeypatch):
    checkout.git("init").write({"AGENTS.md": "root", "a/AGENTS.md": "a", "a/b/x.py": ""})
    look()
    listed, parsed = record(monkeypatch, os, "scandir"), record(monkeypatch, gather, "parse")
    started = record(monkeypatch, subprocess, "run")
    checkout.write({"a/b/y.py": ""})
    assert look() == look() == ["root", "a"]
    checkout.write({"a/AGENTS.md": "b"})
    assert look() == ["root", "b"]
    assert (listed, parsed, started) == ([str(checkout.root / "a/b")], ["b"], [])


def test_the_version_changes_exactly_when_the_sections_do(checkout, cache):
    files = InstructionFiles(checkout.root, cache)
    versions = []
    for text in ("one", "one\r\n", "two", "one"):
        checkout.write({"AGENTS.md": text})
        versions.append(files.refresh())
    assert versions[0] == versions[1] == versions[3] != versions[2]


def test_an_edit_within_one_tick_of_the_clock_is_seen(checkout, cache, monkeypatch):
    checkout.write({"AGENTS.md": "one"})
    path, real = str(checkout.root / "AGENTS.md"), os.lstat
    frozen = real(path)
    monkeypatch.setattr(file_stamp.time, "time_ns", lambda: frozen.st_mtime_ns + 1000)
    monkeypatch.setattr(os, "lstat", lambda p, **k: frozen if p == path else real(p, **k))
    before = InstructionFiles(checkout.root, cache).refresh()
    checkout.write({"AGENTS.md": "two"})
    assert InstructionFiles(checkout.root, cache).refresh() != before


def test_include_and_link_targets_are_watched(checkout, look):
    checkout.write({"CLAUDE.md": "@dist/x.md", "GEMINI.md": Path("g.md"), "h.md": "h"})
    assert look() == ["@dist/x.md"]
    checkout.write({"dist/x.md": "one"})
    assert look() == ["@dist/x.md", "one"]
    checkout.write({"dist/x.md": "two", "g.md": "g"})
    assert look() == ["@dist/x.md", "two", "g"]
    checkout.write({"GEMINI.md": Path("h.md")})
    assert look() == ["@dist/x.md", "two", "h"]


def test_every_source_of_ignore_rules_is_watched(checkout, look):
    checkout.write({"a/b/AGENTS.md": "b", ".gitignore": "b/"})
    assert look() == ["b"]
    checkout.git("init")
    assert look() == []
    for name in (".gitignore", "a/.gitignore", ".git/info/exclude", "../home/.config/git/ignore"):
        checkout.write({name: "b/"})
        assert look() == []
        checkout.write({name: "c/"})
        assert look() == ["b"]


def test_a_branch_switch_shows_that_branchs_files_even_in_an_ignored_folder(checkout, look):
    checkout.git("init", "-b", "main").write({"AGENTS.md": "one", ".gitignore": "out/"})
    checkout.git("add", ".").git("commit", "-m", "one").git("checkout", "-b", "next")
    checkout.write({"AGENTS.md": "two", "out/AGENTS.md": "out", "out/junk": ""})
    assert look() == ["two"]
    checkout.git("add", "-f", "out/AGENTS.md").git("commit", "-am", "two")
    assert look() == ["two", "out"]
    checkout.git("checkout", "main")
    assert look() == ["one"]


@pytest.mark.parametrize("name", ["state", "sections"])
def test_a_damaged_cache_is_harmless(checkout, cache, look, name):
    checkout.write({"AGENTS.md": "one"})
    look()
    good = (cache / name).read_bytes()
    for bad in (b"", good[:-3], good.replace(b"one", b"two").replace(b"AGENTS", b"AGENDA")):
        (cache / name).write_bytes(bad)
        assert [s.text for s in InstructionFiles(checkout.root, cache).sections()] == ["one"]


def test_a_cache_that_cannot_be_written_is_harmless(checkout):
    checkout.write({"AGENTS.md": "one", "file": "", "a/CLAUDE.md": b"\x81"})
    files = InstructionFiles(checkout.root, checkout.root / "file/cache")
    assert [section.text for section in files.sections()] == ["one"]
    assert [skip.path for skip in files.skipped()] == ["a/CLAUDE.md"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_path_that_is_not_utf8_is_reported(checkout, cache, look):
    checkout.git("init").write({os.fsdecode(b"caf\xe9/AGENTS.md"): "one"})
    assert look() == []
    assert "UTF-8" in InstructionFiles(checkout.root, cache).skipped()[0].reason


def test_readers_at_once_agree(checkout, cache):
    checkout.write({f"{n}/AGENTS.md": str(n) for n in range(20)})
    with ThreadPoolExecutor(6) as pool:
        found = list(
            pool.map(lambda _: InstructionFiles(checkout.root, cache).sections(), range(12))
        )
    assert found == [checkout.read().sections] * 12


@pytest.mark.parametrize("seed", range(2))
def test_keeping_up_step_by_step_equals_reading_afresh(checkout, tmp_path, cache, seed):
    chance = random.Random(seed)
    checkout.git("init")
    for step in range(15):
        for _ in range(3):
            folder = "/".join(chance.choices("ab", k=chance.randrange(3))) or "."
            name = chance.choice(["AGENTS.md", "AGENTS.md", "x.md", ".gitignore", "", ""])
            if name:
                text = chance.choice(["a/", "b/", "!a/", "@x.md", "@a/x.md"])
                checkout.write({f"{folder}/{name}": text})
            elif folder != "." and (checkout.root / folder).exists():
                (checkout.root / folder).rename(checkout.root / f"moved{chance.random()}")
        if chance.random() < 0.2:
            checkout.git("add", "-Af")
        settle(checkout.root)
        kept, fresh = (
            InstructionFiles(checkout.root, cache),
            InstructionFiles(checkout.root, tmp_path / str(step)),
        )
        assert (kept.refresh(), kept.skipped()) == (fresh.refresh(), fresh.skipped())
        assert kept.sections() == fresh.sections()
