"""Real projects' instruction files, from one person's checkout to another's empty one."""

import os
import re
import tarfile
import unicodedata
from collections import defaultdict

from tests.kit import Person, git, shared_file


def unpack(name, folder):
    with tarfile.open(shared_file(name)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def lines_of(text):
    return {line.strip() for line in unicodedata.normalize("NFC", text).split("\n")} - {""}


def missing(file, entries):
    """The file's lines that the entries lack. A heading may have become part of a title."""
    held = {line for entry in entries for line in lines_of(entry["text"])}
    titles = "\n".join(entry["title"] or "" for entry in entries)
    return [
        line
        for line in lines_of(file.read_text(encoding="utf-8")) - held
        if not (re.match("#+ ", line) and line.strip("# ") in titles)
    ]


def test_a_teammate_with_an_empty_repository_sees_every_line_in_its_layer(tmp_path, person, relay):
    repo = unpack("pydantic-ai-agents.tar.gz", tmp_path) / "pydantic-ai"
    git(repo, "init")
    ana, ben = Person("ana", tmp_path / "ana", repo), person("ben")
    ana.run("init", "--name", "ana")
    done = ana.json("import")
    ana.run("remote", "add", "origin", relay.url)
    ben.run("join", ana.json("invite")["invite"], "--name", "ben")

    entries = ben.json("list")
    assert done["skipped"] == [] and len(entries) == done["added"]
    assert ben.json("status")["digest"] == ana.json("status")["digest"]
    by_layer = defaultdict(list)
    for entry in entries:
        by_layer[entry["layer"]].append(entry)
    files = {file.parent.relative_to(repo).as_posix(): file for file in repo.rglob("AGENTS.md")}
    assert set(by_layer) == set(files) and len(files) > 10
    brain = ben.open()
    for layer, file in files.items():
        assert missing(file, by_layer[layer]) == [], layer
        written = lines_of(file.read_text(encoding="utf-8"))
        assert all(lines_of(entry["text"]) <= written for entry in by_layer[layer]), layer
        above = [at for at in files if file.is_relative_to(repo / at)]
        inherited = {entry.id for entry in brain.effective(f"{layer}/new.py").entries}
        assert inherited == {entry["id"] for at in above for entry in by_layer[at]}, layer
    assert os.listdir(ben.repo) == [".git"]
    assert ana.json("import")["unchanged"] == len(entries)


def test_every_sample_repository_imports_as_it_is_read_in_place(tmp_path):
    imported = 0
    for repo in sorted(unpack("agent-files.tar.gz", tmp_path / "samples").iterdir()):
        git(repo, "init")
        brain = Person("ana", tmp_path / "home", repo).init().brain
        in_place = sorted((e.layer, e.text) for e in brain.list(scope="repo", all=True))
        done = brain.import_files()
        assert sorted((e.layer, e.text) for e in brain.list(all=True)) == in_place, repo.name
        assert done.skipped == (), repo.name
        assert brain.import_files().unchanged == done.added
        whole = brain.import_files(".")  # any other Markdown too
        assert whole.skipped == () and whole.updated == 0, repo.name
        has_prose = any(path.suffix in (".md", ".mdc") for path in repo.rglob("*"))
        assert brain.list(all=True) or not has_prose, repo.name
        imported += done.added
    assert imported > 100
