import re

import pytest

from memsync.agents.agent import AgentInput
from memsync.agents.signatures import run
from memsync.code import changes
from memsync.code.index import CodeIndex
from tests.kit import git, write

PY = "from lib import f\n"
TS = "import { f } from './lib'\n"
RS = "use crate::lib2::f;\n"
CLASS = "class A:\n    def {}: ...\n"
# The definition before and after, its user, and what is said: nothing, if it is None.
CASES = {
    "py": [
        ("def f(a): ...", "def f(a, b): ...", PY + "f(1)", "now requires `b`"),
        ("def f(a): ...", "def f(a, b=1): ...", PY + "f(1)", None),
        ("def f(a): ...", "def f(b): ...", PY + "f(1)", None),
        ("def f(a): ...", "def f(b): ...", PY + "f(a=1)", "no longer takes `a`"),
        ("def f(a=1): ...", "def f(a): ...", PY + "f()", "now requires `a`"),
        ("def f(a=1): ...", "def f(a): ...", PY + "f(2)", None),
        ("def f(a, b): ...", "def f(a, *, b): ...", PY + "f(1, 2)", "only by keyword"),
        ("def f(a, b): ...", "def f(a, *, c=1, b): ...", PY + "f(1, 2)", "`b` only by keyword"),
        ("def f(a, b, *, c=1): ...", "def f(a, *, c=1): ...", PY + "f(1, 2)", "only 1 argument"),
        ("def f(a, b): ...", "def f(b, a): ...", PY + "f(1, 2)", "`b` where it took `a`"),
        ("def f(a, b): ...", "def f(b, a): ...", PY + "f(a=1, b=2)", None),
        ("def f(a): ...", "def f(a, b): ...", PY + "f(*x)", None),
        ("def f(a): ...", "def f(**a: int): ...", PY + "f(a=1)", None),
        ("@inject\ndef f(a): ...", "@inject\ndef f(a, b): ...", PY + "f(1)", None),
        ("def f(): ...", "async def f(): ...", PY + "x = f()", "is now async"),
        ("def f(): ...", "async def f(): ...", PY + "asyncio.run(f())", None),
        ("async def f(): ...", "def f(): ...", PY + "await f()", "no longer async"),
        ("def f(a): ...", "def g(a): ...", PY + "f(1)", "renamed to `g`"),
        ("def f(a): ...", "", "import lib\nlib.f(1)", "was removed"),
        ("def f(a): ...", None, PY + "f(1)", "was removed"),
        ("def f(a): ...", "from os import stat as f", PY + "f(1)", None),
        ("def f(a): ...", "def f(a, (", PY + "f(1)", None),
        ("def f(a): ...", "", "from other import f\nf(1)", None),
        ("from os import f", "", "\n" + PY, "no longer exported"),
        (CLASS.format("m(self)"), CLASS.format("m(self, b)"), "from lib import A\nA().m()", "`b`"),
        (CLASS.format("m(s)"), CLASS.format("m(s, b)"), "from lib import A\nA.m(x)", "`b`"),
        (
            CLASS.format("m(self)"),
            CLASS.format("n(self, b)"),
            "from lib import A\nA().m()",
            "removed",
        ),
        (
            "class A(dict):\n  def get(s): ...",
            "class A(dict): ...",
            "from lib import A\nA().get()",
            None,
        ),
        (
            CLASS.format("__init__(s)"),
            CLASS.format("__init__(s, b)"),
            "from lib import A\nA()",
            "`b`",
        ),
    ],
    "ts": [
        ("export function f(a: A) {}", "export function f(a: A, b: B) {}", TS + "f<A>(1)", "`b`"),
        ("export function f(a: A) {}", "export function f(a: A, b?: B) {}", TS + "f(1)", None),
        ("export const f = (a, b) => 1", "export const f = a => 1", TS + "f(1, 2)", "only 1"),
        ("export function f(a) {}", "export function f(a, b) {}", TS + "f(...x)", None),
        ("export function f(a) {}", "function f(a) {}", TS + "f(1)", "no longer exported"),
        ("export function f(a) {}", "function f(a) {}\nexport { f }", TS + "f(1)", None),
        ("export function f() {}", "export async function f() {}", TS + "if (f()) {}", "async"),
        ("export async function f() {}", "export function f() {}", TS + "await f()", None),
        ("export function f() {}", "export * from 'other'", TS + "f()", None),
        ("export function f() {}", "export {}", TS + "f()", "was removed"),
        (
            "export default function f() {}",
            "export default function g() {}",
            "import f from './lib'\nf()",
            None,
        ),
        (
            "export default function f() {}",
            "export default function f(a) {}",
            "import g from './lib'\ng()",
            "`a`",
        ),
    ],
    "js": [
        ("export function f(a, b) {}", "export function f(a) {}", TS + "f(1, 2)", None),
        ("export function f() {}", "export function f(b) { return b.c }", TS + "f()", "`b`"),
        ("export function f() {}", "export function f($b) { return $b.c }", TS + "f()", "`$b`"),
        ("export function f() {}", "export function f($b) { $b && $b.c }", TS + "f()", None),
        ("export function f() {}", "export function f(b) { return $b.c }", TS + "f()", None),
        ("export function f() {}", "export function f(b) { if (b) b() }", TS + "f()", None),
        (
            "exports.f = () => 1",
            "exports.f = (b) => b.c",
            "const lib = require('./lib')\nlib.f()",
            "`b`",
        ),
    ],
    "go": [
        ("func F(a int) {}", "func F(a, b int) {}", "package p\nfunc g() { F(1) }", "`b`"),
        ("func F(a int) {}", "func F(a int, b ...int) {}", "package p\nfunc g() { F(1) }", None),
        ("func F(a int) {}", "func f(a int) {}", "package p\nfunc g() { F(1) }", "renamed"),
        (
            "type T struct{}\nfunc (t T) M() {}",
            "type T struct{}\nfunc (t T) M(b int) {}",
            "package p\nfunc g(t T) { t.M() }",
            "`b`",
        ),
    ],
    "rs": [
        (
            "pub fn f() {}",
            "pub fn f(b: u8) {}",
            RS + "fn g() { assert!(f()); }",
            "`b`",
        ),
        (
            "pub fn f() {}",
            "fn f() {}",
            RS + "fn g() { f(); }",
            "no longer exported",
        ),
        ("pub fn f(a: u8) {}", "pub fn f(itself: u8) {}", RS + "fn g() { f(1); }", None),
        ("pub fn f() {}", "pub fn f(itself: u8) {}", RS + "fn g() { f(); }", "`itself`"),
        ("pub fn f() {}", "wrap! { pub fn f() {} }", RS + "fn g() { f(); }", None),
        (
            "pub struct T;\nimpl T { pub fn m(&self) {} }",
            "pub struct T;\nimpl T { pub fn m(&self, b: u8) {} }",
            "use crate::lib2::T;\nfn g(t: T) { t.m(); }",
            "`b`",
        ),
    ],
    "java": [
        ("void m(int a) {}", "void m(int a, int b) {}", "{ new A().m(1); }", "`b`"),
        ("void m(int a) {}", "void m(int a, int b) {} void m(int a) {}", "{ new A().m(1); }", None),
        (
            "void m(int a) {} void m() {}",
            "void m(int a) {} void m(int a, int b) {}",
            "{ new A().m(); }",
            "requires",
        ),
        ("void m(int a) {}", "void m(int a, int... b) {}", "{ new A().m(1); }", None),
        ("A() {}", "A(int b) {}", "{ new A(); }", "`b`"),
    ],
    "cs": [
        ("void M(int a) {}", "void M(int a, int b) {}", "void G() { new A().M(1); }", "`b`"),
        ("void M(int a) {}", "void M(int a, int b = 1) {}", "void G() { new A().M(1); }", None),
        (
            "void M(int a) {}",
            "void M(int a, params int[] b) {}",
            "void G() { new A().M(1); }",
            None,
        ),
    ],
    "php": [
        ("function f($a) {}", "function f($a, $b) {}", "<?php\nf(1);", "`b`"),
        ("function f($a, $b) {}", "function f($b, $a) {}", "<?php\nf($a, $b);", "it took `a`"),
        ("function f($a, $b) {}", "function f($b, $a) {}", "<?php\nf($b, $a);", None),
        ("function f($a) {}", "function f($a, $b = 1) {}", "<?php\nf(1);", None),
    ],
}
AROUND = {
    "go": "package p\n%s",
    "java": "class A { %s }",
    "cs": "class A { %s }",
    "php": "<?php %s",
}


def commit(ana, files):
    write(ana.repo, files)
    git(ana.repo, "add", "-A")
    git(ana.repo, "commit", "-qm", "Start")


@pytest.mark.parametrize(
    ("suffix", "before", "after", "user", "said"),
    [(suffix, *case) for suffix, cases in CASES.items() for case in cases],
)
def test_a_change_is_reported_only_if_it_breaks_a_caller(person, suffix, before, after, user, said):
    ana = person("ana")
    lib, around = "lib2.rs" if suffix == "rs" else f"lib.{suffix}", AROUND.get(suffix, "%s") + "\n"
    if suffix in ("java", "cs"):
        user = f"class B {{\n{user} }}"
    crate = {"Cargo.toml": "[package]\nname = 'p'\n", "src/main.rs": "mod lib2;\nmod user;\n"}
    commit(ana, crate | {f"src/{lib}": around % before, f"src/user.{suffix}": user + "\n"})
    if after is None:
        (ana.repo / "src" / lib).unlink()
    else:
        write(ana.repo, {f"src/{lib}": around % after})
    changed = changes.since(str(ana.repo), "HEAD")
    index = CodeIndex(ana.repo, ana.home)
    found = index.read(
        lambda view, _: list(run(AgentInput(view, changed, []))), [], lambda *_: None
    )
    assert [finding.path for finding in found] == [f"src/{lib}"] * bool(said)
    if said:
        assert said in found[0].message and f"src/user.{suffix}:2" in found[0].message


def test_only_the_callers_that_were_not_updated_are_named(ana):
    long = ", ".join(f"option_{number}=None" for number in range(30))
    users = {"a.py": PY + "f(1)\n", "b.py": PY + "f(1)\nf(\n  2,\n)\n"}
    commit(ana, {"lib.py": f"def f(a, *, {long}): ...\n", **users})
    write(ana.repo, {"lib.py": f"\r\ndef f(a, *, {long}, b): ...\r\n", "a.py": PY + "f(1, b=2)\n"})
    [found] = ana.brain.run_agents(["signatures"])
    assert (found.line, found.message) == (2, "`f` now requires `b`, which breaks b.py:2, b.py:3")
    write(ana.repo, {"b.py": PY + "f(1, b=2)\n"})
    assert ana.brain.run_agents(["signatures"]) == []


def test_a_moved_function_breaks_those_who_import_it_from_where_it_was(ana):
    commit(ana, {"lib.py": "def f(): ...\nx = 1\n", "a.py": PY, "b.py": PY})
    write(
        ana.repo, {"lib.py": "x = 1\n", "new.py": "def f(): ...\n", "a.py": "from new import f\n"}
    )
    [found] = ana.brain.run_agents(["signatures"])
    assert found.evidence == ("b.py:1",)


@pytest.mark.parametrize("what", ["was removed", "was moved to new.ts"])
def test_a_file_that_is_gone_is_one_finding_for_all_of_its_names(ana, what):
    lib = "export function f() {}\nexport class G {}\nexport { h } from './h'\n"
    users = {"a.ts": TS, "b.ts": "import { G } from './lib'\nimport { h } from './lib'\n"}
    commit(ana, {"lib.ts": lib, "h.ts": "export function h() {}\n", **users})
    git(ana.repo, *(("rm", "lib.ts") if what == "was removed" else ("mv", "lib.ts", "new.ts")))
    [found] = ana.brain.run_agents(["signatures"])
    assert found.message == f"`lib.ts` {what}, which breaks a.ts:1, b.ts:1, b.ts:2"


@pytest.mark.parametrize("crate", ["shop", "shop.rs"])
def test_a_rust_module_hides_nothing_from_its_children(ana, crate):
    user = "use crate::a::f;\n"
    files = {"lib.rs": "mod a;\nmod c;\n", "a.rs": "mod b;\npub fn f() {}\n"}
    files |= {"a/b.rs": user, "c.rs": user, "../Cargo.toml": '[package]\nname = "shop"\n'}
    commit(ana, {f"{crate}/src/{path}": text for path, text in files.items()})
    write(ana.repo, {f"{crate}/src/a.rs": "mod b;\nfn f() {}\n"})
    [found] = ana.brain.run_agents(["signatures"])
    assert found.evidence == (f"{crate}/src/c.rs:1",)


def test_only_imports_that_the_change_left_unused_are_reported(ana):
    used = "import a, b, c, d\na, b, c, d\n"
    commit(ana, {"m.py": used + "import old\nimport json\njson.dumps\n"})
    write(ana.repo, {"m.py": used + "import old\nimport json\n", "n.ts": "import { x } from 'y'\n"})
    found = ana.brain.run_agents(["imports"])
    assert [(f.path, f.line, re.findall("`(.*)`", f.message)) for f in found] == [
        ("m.py", 4, ["json"]),
        ("n.ts", 1, ["x"]),
    ]


def test_an_import_that_another_file_takes_is_not_dead(ana):
    commit(ana, {"a.py": "from compat import quote\nquote()\n"})
    write(
        ana.repo, {"compat.py": "from shlex import quote\n", "p/__init__.py": "from a import b\n"}
    )
    assert ana.brain.run_agents(["imports"]) == []
