import os
import pty
import subprocess
import sys

import pytest

from memsync.errors import MemsyncError
from memsync.project import vector_indexes
from memsync.search.matrix import packed

DEPLOY, HASHED = "We deploy to production on Tuesdays.", "Passwords are hashed with argon2."


def texts(found):
    return [hit.text for hit in found.results]


def model_check(person):
    return next(check for check in person.brain.doctor() if check.name == "model")


def on_disk(person, needle):
    return any(needle in path.read_bytes() for path in person.store.rglob("*") if path.is_file())


def test_team_private_and_repo_entries_are_found_by_meaning(ana, model):
    ana.brain.add(DEPLOY)
    ana.brain.add(HASHED, private=True)
    (ana.repo / "AGENTS.md").write_text("Retry failed requests with exponential backoff.\n")
    queries = {"team": "release schedule", "private": "how are credentials stored"}
    for scope, query in (queries | {"repo": "handling network errors"}).items():
        assert ana.brain.search(query, mode="keyword").results == ()
        found = ana.brain.search(query, mode="hybrid")
        assert (found.mode, found.note, found.results[0].scope) == ("hybrid", None, scope)
    assert ana.brain.search("asdfgh qwerty", mode="hybrid").results == ()


def test_meaning_follows_kinds_paths_edits_and_archiving(ana, model):
    (ana.repo / "api").mkdir()
    entry = ana.brain.add(DEPLOY, layer="api", kind="rule").entry

    def find(**filters):
        return texts(ana.brain.search("release schedule", mode="hybrid", **filters))

    assert find(kind="rule", path="api") == [DEPLOY] and find(kind="note") == find(path=".") == []
    ana.brain.edit(entry.id, text=HASHED)
    assert find() == []
    ana.brain.edit(entry.id, text=DEPLOY)
    ana.brain.archive(entry.id)
    assert find() == []


def test_auto_loads_the_model_only_when_keywords_find_nothing(ana, model):
    ana.brain.add(DEPLOY)
    program = (
        "import sys; from memsync.cli import run; "
        "assert run() == 0; print(*sys.modules, file=sys.stderr)"
    )
    for words in ("search deploy", "search release --mode keyword", "add Later"):
        command = [sys.executable, "-c", program, *words.split()]
        done = subprocess.run(command, cwd=ana.repo, env=ana.env, capture_output=True, check=True)
        slow = {"numpy", "fastembed", "sqlite3", "tomllib", "memsync.project.vector_indexes"}
        assert not slow & set(done.stderr.decode().split())
    assert not list(ana.store.glob("vectors-*"))
    found = ana.json("search", "release schedule")
    assert (found["mode"], found["results"][0]["text"]) == ("hybrid", DEPLOY)
    model.load()
    assert ana.brain.search("deploy").mode == "hybrid"


def test_a_search_says_how_many_entries_are_left_to_embed(ana, model, monkeypatch):
    monkeypatch.setitem(vector_indexes.MAX_EMBEDDED_PER_SEARCH, "hybrid", 1)
    for text in (HASHED, "One.", "Two.", DEPLOY):
        ana.brain.add(text)
    found = ana.brain.search("release schedule", mode="hybrid")
    assert texts(found) == [DEPLOY] and found.note.startswith("3 entries are not embedded")
    seen = []
    assert (
        vector_indexes.embed_entries(ana.project, model, lambda d, n: seen.append((n, d.total)))
        == 3
    )
    assert seen[-1] == (3, 3) and ana.brain.search("release", mode="hybrid").note is None
    ana.brain.reindex()
    assert vector_indexes.embed_entries(ana.project, model) == 4


@pytest.mark.parametrize(
    ("setting", "why", "status"),
    [("off", "switched off", "ok"), ("", "not downloaded", "ok"), ("gone", "lacks", "warning")],
)
def test_without_the_model_keywords_answer_and_say_why(
    ana, tmp_path, monkeypatch, setting, why, status
):
    for name, value in {"MEMSYNC_MODEL": setting, "XDG_CACHE_HOME": "", "HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    ana.brain.add(DEPLOY)
    done = ana.run("search", "deploy", "--mode", "hybrid")
    assert DEPLOY in done.stdout and why in done.stderr and "memsync index --embed" in done.stderr
    assert ana.brain.search("release").mode == "keyword"
    assert (
        vector_indexes.model_for(ana.project.checkout) is None and model_check(ana).status == status
    )
    if setting:
        with pytest.raises(MemsyncError, match=why):
            vector_indexes.fetch_model(ana.project.checkout)


def test_the_user_names_a_folder_and_the_team_cannot(ana, model, monkeypatch):
    monkeypatch.delenv("MEMSYNC_MODEL")
    (ana.home / "mine").symlink_to(model.folder)
    (ana.home / "config.toml").write_text('search.model = "mine"')
    (ana.repo / "memsync.toml").write_text('search.model = "off"')
    assert vector_indexes.fetch_model(ana.project.checkout).folder == ana.home / "mine"
    assert model_check(ana).detail == str(ana.home / "mine")


def test_a_query_in_another_script_is_matched_by_keyword(ana, model):
    ana.brain.add("数据库需要加锁")
    found = ana.brain.search("今天天气", mode="hybrid")
    assert (found.mode, found.results) == ("keyword", ()) and "English" in found.note


@pytest.mark.parametrize("keep_current", [False, True])
def test_erased_text_leaves_no_vector_and_the_others_keep_theirs(
    ana, ben, model, monkeypatch, keep_current
):
    entry = ana.brain.add(HASHED).entry
    ana.brain.add(DEPLOY)
    ana.brain.push()
    ben.brain.pull()
    trace = packed(model.embed([HASHED]))[100:116]
    vector_indexes.embed_entries(ben.project, model)
    with monkeypatch.context() as patch:  # Ana's are noted, and still wait
        patch.setitem(vector_indexes.MAX_EMBEDDED_PER_SEARCH, "hybrid", 1)
        ana.brain.search("release", mode="hybrid")
    assert on_disk(ben, trace) and b"argon2" in (ana.store / "vectors-team/vectors.db").read_bytes()
    monkeypatch.setenv("MEMSYNC_MODEL", "off")
    ana.brain.edit(entry.id, text="Ask first.")
    ana.brain.erase(entry.id, keep_current=keep_current)
    ben.brain.pull()
    for person in (ana, ben):
        assert not on_disk(person, trace) and not on_disk(person, b"argon2")
        assert vector_indexes.embed_entries(person.project, model) == keep_current


def test_a_terminal_shows_a_bar_for_work_of_known_size():
    program = (
        "from memsync.cli.output import meter; from memsync.search.model import CountedStep; "
        "[meter.update(CountedStep('fetching', 200), n) for n in (0, 50)]; "
        "import time; time.sleep(0.3); meter.stop()"
    )
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm"}
    subprocess.run([sys.executable, "-c", program], stderr=theirs, env=env, check=True)
    os.write(theirs, b"END")
    shown = ""
    while not shown.endswith("END"):
        shown += os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert "fetching" in shown and "━" in shown and "25%" in shown
