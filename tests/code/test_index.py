"""The index follows the worktree, whatever is in it, and equals one that is rebuilt."""

import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

from memsync.agents.uncommitted import uncommitted_work
from memsync.code import catchup, postings, worker_pool
from memsync.code.graph import centrality
from memsync.code.languages import language_of
from memsync.code.modules import Modules
from memsync.errors import MemsyncError
from memsync.navigation.code_access import with_code
from tests.kit import BIN, Person, git, write


def names(person, path):
    return [symbol.name for symbol in person.brain.outline(path).symbols]


def indexed(person):
    return with_code(person.project, lambda view: list(view.paths))


def test_a_reader_sees_an_edit_a_new_file_a_deletion_and_a_branch_switch(ana):
    write(ana.repo, {"a.py": "def one(): pass\n"})
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-m", "first")
    assert names(ana, "a.py") == ["one"]
    git(ana.repo, "switch", "-c", "other")
    write(ana.repo, {"a.py": "def two(): pass\n", "new/b.py": "from a import two\ntwo()\n"})
    assert names(ana, "a.py") == ["two"]
    assert [each.path for each in ana.brain.callers("two")] == ["new/b.py"]
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-m", "second")
    git(ana.repo, "switch", "main")
    assert (names(ana, "a.py"), indexed(ana)) == (["one"], ["a.py"])
    (ana.repo / "a.py").unlink()
    assert indexed(ana) == []


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(ana):
    file = ana.repo / "a.py"
    for name in ("one", "two", "six"):
        file.write_text(f"def {name}(): pass\n")
        os.utime(file, (1e9, 1e9))
        assert names(ana, "a.py") == [name]


def test_only_files_whose_text_changed_are_parsed_again(ana):
    write(ana.repo, {f"m{n}.py": f"def f{n}(): pass\n" for n in range(5)})
    first = ana.json("index")
    assert first | {"files": 5, "symbols": 5, "parsed": 5, "skipped": []} == first
    assert ana.json("index")["parsed"] == 0
    (ana.repo / "m1.py").touch()
    write(ana.repo, {"m2.py": "def g(): pass\ndef h(): pass\n"})
    assert ana.json("index") == first | {"parsed": 1, "symbols": 6}


def test_each_worktree_has_an_index_of_its_own(ana, tmp_path):
    write(ana.repo, {"a.py": "def one(): pass\n"})
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-m", "first")
    git(ana.repo, "worktree", "add", tmp_path / "second")
    write(tmp_path / "second", {"a.py": "def two(): pass\n"})
    assert [s.name for s in ana.open(tmp_path / "second").outline("a.py").symbols] == ["two"]
    assert names(ana, "a.py") == ["one"]


@pytest.mark.parametrize("garbled", [False, True])
def test_a_new_worktree_parses_only_what_differs_from_the_main_one(ana, tmp_path, garbled):
    files = {"a.py": "def one(): pass\n", "b.py": "from a import one\none()\n", "c.py": "x = 1\n"}
    write(ana.repo, files)
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-m", "first")
    git(ana.repo, "worktree", "add", second := tmp_path / "second")
    write(ana.repo, {"c.py": "def mine(): pass\n", "d.py": "from a import one\none()\n"})
    ana.run("index")
    if garbled:
        (ana.checkout.cache / "code" / "log-1.mdb").write_bytes(b"x" * 20_000)
    found = ana.json("index", cwd=second)
    assert (found["files"], found["parsed"]) == (3, 3 if garbled else 1)
    assert [each.path for each in ana.open(second).callers("one")] == ["b.py"]


@pytest.mark.parametrize("in_git", [True, False])
def test_ignored_files_and_installed_code_stay_out(tmp_path, in_git):
    ana = Person("ana", tmp_path / "home", tmp_path / "repo")
    kept = ["a.py", "gen/keep.py", "sub/b.py", "sub/deep/only.py"]
    left = [
        "gen/x.py",
        "x.tmp.py",
        "sub/only.py",
        "node_modules/p/i.js",
        ".yarn/releases/yarn.cjs",
        "env/lib/m.py",
        "old/c.py",
    ]
    write(ana.repo, dict.fromkeys(kept + left, "x = 1\n"))
    rules = {".gitignore": "# ours\r\ngen/*\r\n!gen/keep.py\r\n*.tmp.py\r\n"}
    rules |= {"sub/.gitignore": "/only.py\n", "memsync.toml": 'index.ignore = ["old/"]'}
    write(ana.repo, rules | {"env/pyvenv.cfg": ""})
    if in_git:
        git(ana.repo, "init", "-q")
    assert indexed(ana.init()) == kept
    write(ana.repo, {"sub/.gitignore": "b.py\n"})
    assert indexed(ana) == ["a.py", "gen/keep.py", "sub/deep/only.py", "sub/only.py"]
    write(ana.repo, {"memsync.toml": 'index.ignore = ["sub/"]'})
    assert indexed(ana) == ["a.py", "gen/keep.py", "old/c.py"]
    write(ana.repo, {"old/pyvenv.cfg": ""})
    assert indexed(ana) == ["a.py", "gen/keep.py"]


def test_what_cannot_be_indexed_is_listed_with_its_reason(ana, tmp_path):
    write(tmp_path, {"outside.py": "def secret(): pass\n"})
    write(ana.repo, {"big.py": "x = 1\n" * 400_000, "ok.py": "def broken(:\n\ndef fine(): pass\n"})
    (ana.repo / "blob.c").write_bytes(bytes(range(256)) * 8)
    (ana.repo / "link.py").symlink_to(tmp_path / "outside.py")
    skipped = {each["path"]: each["reason"] for each in ana.json("index")["skipped"]}
    assert set(skipped) == {"big.py", "blob.c", "link.py"} and "2 MiB" in skipped["big.py"]
    assert "fine" in names(ana, "ok.py")
    assert skipped["big.py"] in ana.error("outline", "big.py")["message"]
    assert "secret" not in ana.brain.context("secret").text


def test_odd_file_names_are_only_names(ana):
    odd = ["sp ace.py", "new\nline.py", os.fsdecode(b"bad\xff.py"), "-n.py", "é/ü.py"]
    write(ana.repo, {name: f"def peculiar():\n    return {n}\n" for n, name in enumerate(odd)})
    assert indexed(ana) == sorted(odd)
    assert {item["path"] for item in ana.json("context", "peculiar")["items"]} == set(odd)
    assert "new\\nline.py" in ana.run("context", "peculiar").stdout


def test_an_index_kept_up_step_by_step_answers_as_a_rebuilt_one(ana):
    rng, words = random.Random(4), ["pool", "retry", "token", "cache", "order", "tax"]

    def module():
        callee, other = rng.choice(words), rng.randrange(postings.SLOTS + 30)
        defs = (f"def {w}():\n    return {callee}('{rng.choice(words)}')\n" for w in words[:3])
        return f"from m{other} import {callee}\n" + "\n".join(defs)

    def answers():
        packets = [ana.brain.context(f"{a} {b}", budget=900) for a in words for b in words[:2]]
        return packets, ana.brain.graph(), ana.brain.callers("pool"), ana.brain.index().symbols

    write(ana.repo, {f"m{n}.py": module() for n in range(20, postings.SLOTS + 20)})
    for _ in range(5):
        ana.brain.index()
        for n in rng.sample(range(postings.SLOTS + 30), 25):
            (ana.repo / f"m{n}.py").unlink(missing_ok=True)
            write(ana.repo, {f"m{n}.py": module()} if rng.random() < 0.6 else {})
    stepwise = answers()
    ana.brain.reindex()
    assert ana.brain.index().parsed == len(indexed(ana)) and answers() == stepwise


SOURCES = {
    "ts": ["import {x} from './%s'", "import {x} from '../%s'", "import {x} from '@/%s'"],
    "py": ["import %s", "from . import %s", "from one.%s import x"],
    "go": ['package p\nimport "shop/%s"'],
    "java": ["import one.%s.*;", "import one.%s;"],
    "rs": ["mod %s;", "use crate::%s::x;"],
    "h": ['#include "%s.h"', "#include <one/%s.h>"],
}


@pytest.mark.parametrize("suffix", SOURCES)
def test_the_graph_after_each_single_change_is_what_resolving_all_imports_gives(ana, suffix):
    rng, stems = random.Random(suffix), ["one", "two", "index", "__init__", "lib", "mod"]
    tsconfig = '{"compilerOptions": {"paths": {"@/*": ["./one/*"]}}}'
    write(ana.repo, {"go.mod": "module shop\n", "tsconfig.json": tsconfig})

    def check(view):
        modules, numbers = Modules(list(view.paths), view.configs), view.file_list.numbers
        edges = {
            path: sorted({to for i in view.facts(path).imports for to in modules.targets(path, i)})
            for path in view.paths
        }
        assert view.dependencies() == edges and set(view.centrality) == set(edges)
        users = {path: [other for other in edges if path in edges[other]] for path in edges}
        assert {path: view.importing(path) for path in numbers if path in edges} == users
        places = list(edges).index
        ranks = centrality(range(len(edges)), [[*map(places, each)] for each in users.values()])
        assert list(view.centrality.values()) == ranks
        return any(edges.values())

    linked = 0
    for _ in range(50):
        path = f"{rng.choice(['', 'one/', 'two/', 'one/two/'])}{rng.choice(stems)}.{suffix}"
        text = rng.choice(SOURCES[suffix]) % rng.choice(stems[:2]) + "\n"
        write(ana.repo, {path: "\0\1" if rng.random() < 0.1 else text})
        if rng.random() < 0.25:
            rng.choice(sorted(ana.repo.rglob(f"*.{suffix}"))).unlink()
        linked += with_code(ana.project, check)
    assert linked


def test_a_run_that_is_cut_short_before_the_imports_are_resolved_is_made_good(ana, monkeypatch):
    write(ana.repo, {"a.py": "x = 1\n", "b.py": "y = 1\n"})
    ana.brain.index()
    write(ana.repo, {"b.py": "import a\n"})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(catchup, "link", lambda *_: 1 / 0)
        ana.brain.index()
    assert [each.path for each in ana.brain.impact("a.py").files] == ["b.py"]


def test_the_uncommitted_work_followed_edit_by_edit_is_what_a_fresh_look_finds(ana):
    rng = random.Random(2)

    def text(name):
        return f"def {name}():\n    return {rng.randrange(2)}\n" + "# the same\n" * 9

    def work():
        return with_code(ana.project, lambda view: uncommitted_work(ana.project.checkout, view))

    write(ana.repo, {f"[m{n}].py": text(f"f{n}") for n in range(4)})
    git(ana.repo, "add", ".")
    git(ana.repo, "commit", "-m", "first")
    kinds = set()
    for step in range(30):
        file = rng.choice(sorted(ana.repo.glob("*.py")))
        if step % 8 == 7:
            git(ana.repo, "add", ".")
            git(ana.repo, "mv", file.name, f"moved{step}.py")
        elif step % 11 == 10:
            write(ana.repo, {f"new{step}.py": text("fresh")})
        elif step % 13 == 12:
            git(ana.repo, "commit", "--allow-empty", "-am", "more")
        else:
            file.write_text(text(file.read_text()[4:].partition("(")[0]))
        followed, note = work(), ana.project.checkout.cache / "intent"
        kept = note.read_bytes()
        note.unlink()
        assert work() == followed
        note.write_bytes(kept)
        kinds.add(followed and followed[0])
    assert len(kinds) > 2


def test_a_damaged_note_of_the_uncommitted_work_is_not_believed(ana):
    def check(view):
        found, note = (
            uncommitted_work(ana.project.checkout, view),
            ana.project.checkout.cache / "intent",
        )
        assert b"a.py" in note.read_bytes()
        note.write_bytes(note.read_bytes().replace(b"a.py", b"b.py"))
        assert uncommitted_work(ana.project.checkout, view) == found

    git(ana.repo, "commit", "--allow-empty", "-m", "first")
    write(ana.repo, {"a.py": "def refund():\n    return 1\n"})
    with_code(ana.project, check)


def test_imports_are_resolved_again_when_a_config_or_the_set_of_files_changes(ana):
    write(ana.repo, {"a.ts": "import {x} from '@/x'\nx()\n", "one/x.ts": "export const x = 1\n"})
    assert ana.brain.impact("one/x.ts").files == ()
    write(ana.repo, {"tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./one/*"]}}}'})
    assert [each.path for each in ana.brain.impact("one/x.ts").files] == ["a.ts"]
    (ana.repo / "one/x.ts").unlink()
    write(ana.repo, {"one/x/index.ts": "export const x = 1\n"})
    assert [each.path for each in ana.brain.impact("one/x/index.ts").files] == ["a.ts"]


def test_an_inline_module_of_rust_reaches_its_own_file_through_super(ana):
    inner = "mod tests {\n use super::*;\n use super::leaf::x;\n use super::super::b::y;\n}\n"
    write(ana.repo, {"src/lib.rs": "mod a;\nmod b;\n", "src/a.rs": inner})
    write(ana.repo, {"src/a/leaf.rs": "pub fn x() {}\n", "src/b.rs": "pub fn y() {}\n"})
    edges = with_code(ana.project, lambda view: view.dependencies())
    assert edges["src/a.rs"] == ["src/a/leaf.rs", "src/b.rs"]


def test_a_tracked_file_that_comes_back_is_indexed_again(ana):
    write(ana.repo, {"a.py": "def one(): pass\n"})
    git(ana.repo, "add", ".")
    (ana.repo / "a.py").unlink()
    assert indexed(ana) == []
    write(ana.repo, {"a.py": "def two(): pass\n"})
    assert names(ana, "a.py") == ["two"]


@pytest.mark.parametrize("harm", ["delete", "empty", "garble", "newer"])
def test_a_damaged_index_is_made_again(ana, harm):
    write(ana.repo, {"a.py": "def one(): pass\n"})
    ana.run("index")
    folder = ana.checkout.cache / "code"
    if harm == "delete":
        shutil.rmtree(folder)
    elif harm == "newer":
        (folder / "FORMAT").write_text("memsync store 99\n")
    else:
        (folder / "log-1.mdb").write_bytes(b"x" * 20_000 * (harm == "garble"))
    assert ana.json("outline", "a.py")["symbols"][0]["name"] == "one"


def test_processes_that_start_together_parse_each_file_once(ana):
    write(ana.repo, {f"m{n}.py": f"def f{n}(): pass\n" for n in range(40)})
    command = [BIN / "memsync", "index"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    running = [subprocess.Popen(command, cwd=ana.repo, env=ana.env, **pipes) for _ in range(3)]
    said = sorted(each.communicate()[0].decode() for each in running)
    assert said == [f"indexed 40 files, 40 symbols ({n} parsed)\n" for n in (0, 0, 40)]


def run_as_parser(monkeypatch, script):
    monkeypatch.setattr(worker_pool, "COMMAND", (sys.executable, "-c", script))
    worker_pool.SPARE.end()


@pytest.fixture(autouse=True)
def no_parser_outlives_its_test():
    yield
    worker_pool.SPARE.end()


COUNTING = """
import os
from memsync.code import worker
with open({log!r}, "a") as log:
    print(os.getpid(), file=log)
worker.main()
"""


def test_one_parser_serves_a_run_of_edits_and_another_follows_its_death(ana, monkeypatch, tmp_path):
    run_as_parser(monkeypatch, COUNTING.format(log=str(log := tmp_path / "started")))
    for name in ("one", "two", "three"):
        write(ana.repo, {"a.py": f"def {name}(): pass\n"})
        assert names(ana, "a.py") == [name]
    (parser,) = log.read_text().split()
    os.kill(int(parser), signal.SIGTERM)
    write(ana.repo, {"a.py": "def four(): pass\n"})
    assert names(ana, "a.py") == ["four"] and len(log.read_text().split()) == 2


CRASHING = """
import os
from memsync.code import worker
real = worker.extract
worker.extract = lambda language, text: os._exit(9) if b"boom" in text else real(language, text)
worker.main()
"""


def test_a_grammar_that_crashes_costs_only_its_file(ana, monkeypatch):
    run_as_parser(monkeypatch, CRASHING)
    write(ana.repo, {"a.py": "def one(): pass\n", "b.py": "boom\n", "c.py": "def two(): pass\n"})
    found = ana.brain.index()
    assert (found.files, [each.path for each in found.skipped]) == (2, ["b.py"])
    assert "def one" in ana.brain.context("one").text


QUERYING = """
from memsync.code import worker
from memsync.code.extraction import syntax
syntax._QUERIES = {folder!r}
worker.main()
"""


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("(comment) @comment\n(no_such_node) @call", "python.scm: Invalid node type at row 1"),
        ("(comment @comment", "python.scm: "),
        (None, "python.scm: "),
        ("(call) @call", "KeyError: 'name'"),
    ],
)
def test_a_bad_query_is_named_with_its_error(ana, monkeypatch, tmp_path, query, said):
    write(tmp_path / "queries", {"python.scm": query} if query else {})
    run_as_parser(monkeypatch, QUERYING.format(folder=str(tmp_path / "queries")))
    write(ana.repo, {"a.py": "one()\n"})
    [skipped] = ana.brain.index().skipped
    assert said in skipped.reason


def test_of_a_language_s_query_files_only_the_bad_one_is_named(ana, monkeypatch, tmp_path):
    *good, bad = language_of("a.ts").queries.split()
    queries = {f"{name}.scm": "(comment) @comment\n" for name in good}
    write(tmp_path / "queries", queries | {f"{bad}.scm": "(no_such_node) @call"})
    run_as_parser(monkeypatch, QUERYING.format(folder=str(tmp_path / "queries")))
    write(ana.repo, {"a.ts": "one()\n"})
    [skipped] = ana.brain.index().skipped
    assert good and skipped.reason.startswith(f"bad query in {bad}.scm: Invalid node type at row 0")


def test_a_parser_that_cannot_start_is_an_error_and_blames_no_file(ana, monkeypatch):
    write(ana.repo, {"a.py": "def one(): pass\n"})
    with monkeypatch.context() as patch, pytest.raises(MemsyncError, match="no_such_module"):
        run_as_parser(patch, "import no_such_module")
        ana.brain.index()
    assert names(ana, "a.py") == ["one"]
