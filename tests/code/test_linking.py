"""In these sources `#> path:Owner.name` says what the line's last call resolves to, `#> ?` that
it does not resolve, and `#> -` that it is known to be external."""

import random
import re
from textwrap import dedent

import pytest

from benchmarks.resolution import Loaded
from memsync.code.facts import Binding, Call
from memsync.code.linking import Linker, Place
from memsync.code.linking.expressions import steps, types
from memsync.code.modules import is_config


class Repository:
    def __init__(self, files):
        self.files = {path: dedent(text) for path, text in files.items()}
        clean = {path: re.sub("#>.*", "", text) for path, text in self.files.items()}
        self.codebase = Loaded(
            {path: text.encode() for path, text in clean.items() if not is_config(path)},
            {path: text for path, text in clean.items() if is_config(path)},
        )
        self.linker = Linker(self.codebase)

    def name(self, place):
        return f"{place.path}:{self.codebase.facts(place.path).symbols[place.index].qualified}"

    def place(self, path, qualified):
        names = [symbol.qualified for symbol in self.codebase.facts(path).symbols]
        return Place(path, names.index(qualified))

    def call(self, path, line):
        return [call for call in self.codebase.facts(path).calls if call.line == line][-1]

    def callers(self, path, qualified, **options):
        found = self.linker.callers(self.place(path, qualified), **options)
        return [(path, call.name, sure) for path, call, sure in found]


def check(files):
    repository = Repository(files)
    expected, found = {}, {}
    for path, text in repository.files.items():
        for number, line in enumerate(text.split("\n"), 1):
            if "#> " in line:
                call, key = repository.call(path, number), (path, line.strip())
                place = repository.linker.resolve(path, call)
                missing = "-" if repository.linker.is_external(path, call) else "?"
                found[key] = repository.name(place) if place else missing
                expected[key] = line.partition("#> ")[2]
    assert expected
    assert found == expected


POOL = """
    class Link:
        def close(self): ...
    class Base:
        def get(self) -> "Link | None": ...
        def stop(self): ...
    class Pool(Base):
        links: list[Link]
        @property
        def first(self) -> Link: ...
        @classmethod
        def make(cls):
            return cls()  #> p/pool.py:Pool
        def stop(self):
            super().stop()  #> p/pool.py:Base.stop
            stop()  #> ?
            for link in self.links:
                link.close()  #> p/pool.py:Link.close
    def start(): ...
"""


def test_python_calls_follow_scopes_imports_and_types():
    app = """
        import os, p.pool
        import p as q
        from p import Pool as P, start
        class App:
            def __init__(self):
                self.pool = P()  #> p/pool.py:Pool
            def run(self, start, cls):
                start()  #> ?
                cls()  #> ?
                self.pool.get().close()  #> p/pool.py:Link.close
                self.pool.first.close()  #> p/pool.py:Link.close
                P.make().stop()  #> p/pool.py:Pool.stop
                self.pool()  #> ?
        def main():
            def inner(): ...
            inner()  #> app.py:inner
            start()  #> p/pool.py:start
            p.pool.start()  #> p/pool.py:start
            q.start()  #> p/pool.py:start
            os.path.join()  #> -
            len()  #> -
        inner()  #> ?
    """
    check({"p/pool.py": POOL, "p/__init__.py": "from .pool import *", "app.py": app})


def test_a_shared_base_comes_after_all_that_inherit_from_it():
    text = """
        class A:
            def f(self): ...
        class B(A): ...
        class C(A):
            def f(self): ...
        class D(B, C): ...
        D().f()  #> a.py:C.f
    """
    check({"a.py": text})


SCRIPTS = {
    "lib/pool.ts": """
        export class Link { close() {} }
        export class Base { self(): this { return this } }
        export default class Pool extends Base {
          constructor(private link: Link) {
            super()  #> lib/pool.ts:Base
          }
          async get(): Promise<Link | undefined> {
            this.link.close()  #> lib/pool.ts:Link.close
          }
        }
        function open() { return new Link() }
        export { open as connect }
        export const api = { list() {} }
    """,
    "lib/index.ts": """
        export * from "./pool.js"
        export * from "./index"
        export * as pools from "./pool"
        export { default as Pool } from "./pool"
    """,
    "app.ts": """
        import { Pool, connect as dial, pools, api } from "./lib"
        import Main from "./lib/pool"
        import { open } from "fs"
        async function run(all: Pool[]) {
          const link = await new Pool().self().get()  #> lib/pool.ts:Pool.get
          link?.close()  #> lib/pool.ts:Link.close
          all[0].get()  #> lib/pool.ts:Pool.get
          new Main()  #> lib/pool.ts:Pool
          dial().close()  #> lib/pool.ts:Link.close
          pools.connect()  #> lib/pool.ts:open
          api.list()  #> lib/pool.ts:api.list
          open()  #> -
        }
    """,
    "old.js": """
        const one = require("./one"), { two } = require("./two")
        one()  #> one.js:first
        two()  #> two.js:second
    """,
    "one.js": "function first() {}\nmodule.exports = first",
    "two.js": "function second() {}\nmodule.exports = { two: second }",
}


def test_script_calls_follow_re_exports_defaults_and_types():
    check(SCRIPTS)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", "function f(a: 1): 1;\nfunction f(a: 2): 2;\nfunction f(a) {}\nf()"),
        ("a.py", "@overload\ndef f(a: A): ...\n@overload\ndef f(a: B): ...\ndef f(a): pass\nf()"),
    ],
)
def test_of_overloads_the_implementation_is_called(path, text):
    repository = Repository({path: text})
    call = repository.codebase.facts(path).calls[-1]
    assert repository.linker.resolve(path, call) == (path, 2)
    assert repository.callers(path, "f") == [(path, "f", True)]


GO = {
    "go.mod": "module x.io/m",
    "db/pool.go": """
        package store
        type Base struct{}
        type Pool struct { *Base; links []*Link }
        type Link struct{}
        func New() (*Pool, error) { return nil, nil }
    """,
    "db/more.go": """
        package store
        func (b *Base) Stop() {}
        func (l Link) Stop() {}
        func (p *Pool) Drain() {
            for _, link := range p.links {
                link.Stop()  #> db/more.go:Link.Stop
            }
            New()  #> db/pool.go:New
        }
    """,
    "db/apart.go": "package store\nfunc apart() {}",
    "main.go": """
        package main
        import ("errors"; "x.io/m/db")
        func main() {
            pool, err := store.New()  #> db/pool.go:New
            pool.Stop()  #> db/more.go:Base.Stop
            errors.New()  #> -
            New()  #> ?
        }
    """,
}


def test_go_calls_follow_packages_receivers_and_embedding():
    check(GO)


def test_rust_calls_follow_modules_impls_and_results():
    files = {
        "Cargo.toml": '[package]\nname = "my-db"',
        "src/lib.rs": "mod pool;\nmod more;\npub use pool::Pool;\nmacro_rules! say { () => {} }",
        "src/pool.rs": """
            pub struct Pool<'a> { next: Option<Box<Pool<'a>>> }
            impl<'a> Pool<'a> {
                pub fn new() -> Result<Self, Error> {
                    Self::check()  #> src/pool.rs:Pool.check
                }
                fn check(&self) {
                    if let Some(next) = &self.next {
                        next.drain();  #> src/more.rs:Pool.drain
                    }
                    say!();  #> src/lib.rs:say
                    crate::more::free();  #> src/more.rs:free
                }
            }
            fn top() {}
            mod tests {
                use super::*;
                fn t() {
                    super::top();  #> src/pool.rs:top
                    Pool::new();  #> src/pool.rs:Pool.new
                    std::mem::take();  #> -
                }
            }
        """,
        "src/more.rs": "use super::Pool;\nimpl Pool { pub fn drain(&self) {} }\npub fn free() {}",
        "tests/t.rs": """
            use my_db::Pool as P;
            fn t() {
                P::new().unwrap().drain();  #> src/more.rs:Pool.drain
                my_db::Pool::new()?.drain();  #> src/more.rs:Pool.drain
            }
        """,
    }
    check(files)


def test_java_calls_follow_packages_imports_and_inheritance():
    files = {
        "a/Base.java": "package a; public class Base { Pool get() {} static void log() {} }",
        "a/Pool.java": """
            package a;
            public class Pool extends Base {
                Pool() {}
                public static class In { void go() {} }
                void stop() {
                    get().stop();  #> a/Pool.java:Pool.stop
                }
            }
        """,
        "b/App.java": """
            package b;
            import a.*;
            import a.Pool.In;
            import static a.Base.log;
            import java.util.List;
            class App {
                private Pool pool;
                void run(In in, List<Pool> all) {
                    pool.get();  #> a/Base.java:Base.get
                    in.go();  #> a/Pool.java:In.go
                    log();  #> a/Base.java:Base.log
                    all.get(0);  #> -
                    all.get(0).stop();  #> a/Pool.java:Pool.stop
                    new Pool();  #> a/Pool.java:Pool
                }
            }
        """,
    }
    check(files)


@pytest.mark.parametrize(
    "files",
    [
        {"a.h": "", "a.c": "void f() {}", "b.c": '#include "a.h"\nvoid g() {\nf();#> a.c:f\n}'},
        {"a.cpp": "struct A { void f() {} };\nvoid A::g() {\nf();#> a.cpp:A.f\n}"},
        {
            "a.cs": "namespace N { class A { static void F() {} } }",
            "b.cs": "using N;\nclass B { void G() {\nA.F();#> a.cs:A.F\n} }",
        },
        {"a.rb": "class A\ndef f\nend\nend", "b.rb": "A.new.f()#> a.rb:A.f"},
        {"a.swift": "class A { func f() {} }", "b.swift": "func g() {\nA().f()#> a.swift:A.f\n}"},
        {"a.kt": "package p\nfun f() {}", "b.kt": "import p.f\nfun g() {\nf()#> a.kt:f\n}"},
        {"a.php": "<?php class A { function f() {}\nfunction g() {\n$this->f();#> a.php:A.f\n} }"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_other_languages_resolve_their_own_types_and_what_they_include(files):
    check(files)


def test_callers_are_found_under_every_alias():
    repository = Repository(SCRIPTS)
    opening = [("app.ts", "dial", True), ("app.ts", "connect", True)]
    assert repository.callers("lib/pool.ts", "open") == opening
    making = [("app.ts", "Pool", True), ("app.ts", "Main", True)]
    assert repository.callers("lib/pool.ts", "Pool.constructor") == making
    assert repository.callers("one.js", "first") == [("old.js", "one", True)]


def test_callers_mark_doubt_and_leave_out_what_goes_elsewhere():
    repository = Repository(
        {
            "p/a.py": "class A:\n def close(self): ...\nclass B:\n def close(self): ...",
            "p/b.py": "import os\nfrom .a import *\nA().close()\nB().close()\nos.close()",
            "far/c.py": "def f(x):\n x.close()",
            "far/d.js": "x.close()",
        }
    )
    near = [("p/b.py", "close", True)]
    assert repository.callers("p/a.py", "A.close") == [*near, ("far/c.py", "close", False)]
    assert repository.callers("p/a.py", "A.close", max_files=1) == near
    namesakes = repository.linker.namesakes
    found = namesakes("far/c.py", repository.call("far/c.py", 2))
    assert list(map(repository.name, found)) == ["p/a.py:A.close", "p/a.py:B.close"]
    assert namesakes("p/b.py", repository.call("p/b.py", 5)) == []
    assert namesakes("far/d.js", repository.call("far/d.js", 1)) == []


def test_callees_include_the_calls_of_nested_functions():
    repository = Repository({"a.py": "def f():\n def g():\n  h()\n lost()\ndef h():\n f()"})
    found = repository.linker.callees(Place("a.py", 0))
    assert [(call.name, place) for call, place in found] == [("h", ("a.py", 2)), ("lost", None)]


def test_an_import_s_origin_is_past_the_files_that_pass_it_on():
    repository = Repository(SCRIPTS)
    imports = repository.codebase.facts("app.ts").imports
    origins = {item.alias: repository.linker.origin("app.ts", item) for item in imports}
    assert origins.pop("open") is None
    assert set(origins.values()) == {"lib/pool.ts"}


def test_neighbours_are_the_files_of_the_package_that_use_a_file():
    linker = Repository(GO).linker
    assert linker.neighbours("db/pool.go") == ["db/more.go"]
    assert linker.neighbours("db/apart.go") == linker.neighbours("gone.py") == []


def test_a_cycle_of_imports_gives_the_same_answers_from_either_end():
    files = {
        "a.py": "from b import *\nfrom c import *\nf()  #> c.py:f\nlost()  #> ?",
        "b.py": "from a import *\nf()  #> c.py:f",
        "c.py": "def f(): ...\nclass A(B): ...\nclass B(A): ...\nx = y\ny = x\nx.g()  #> ?",
    }
    check(files)
    check(dict(reversed(files.items())))


def test_endless_chains_and_dense_cycles_are_given_up():
    aliases = "".join(f"a{n + 1} = a{n}.next()\n" for n in range(2000))
    files = {f"m{n}.py": "".join(f"from m{k} import *\n" for k in range(25)) for n in range(25)}
    check({**files, "a.py": aliases + "a2000.f()  #> ?", "b.py": "from m0 import *\nf()  #> ?"})


@pytest.mark.parametrize("seed", range(3))
def test_odd_facts_never_raise(seed):
    chance = random.Random(seed)
    words = [*"()[]<>{}|&,.'\"*? ", "Pool", "self", "this", "super", "::", "Optional", "map", "()"]

    def text():
        return "".join(chance.choices(words, k=chance.randrange(7)))

    for _ in range(3000):
        assert all(steps(text()))
        assert all(all(found.names) for found in types(text()))
    codebase = Repository({**SCRIPTS, **GO, "p/pool.py": POOL}).codebase
    for path, facts in codebase.paths.items():
        scopes = range(-3, len(facts.symbols) + 2)
        names = ["Pool", "get", "self", "super", *(symbol.name for symbol in facts.symbols)]
        pick = chance.choice
        codebase.paths[path] = facts._replace(
            symbols=tuple(
                symbol._replace(parent=pick(scopes), returns=text(), bases=(text(), pick(names)))
                for symbol in facts.symbols
            ),
            imports=(*facts.imports, *(item._replace(module=text()) for item in facts.imports)),
            calls=tuple(Call(pick(names), pick([text(), "", *names]), 1, n) for n in [*scopes] * 9),
            bindings=tuple(Binding(n, pick(names), text(), text()) for n in scopes),
        )
    linker = Linker(codebase)
    for path, facts in codebase.paths.items():
        for index in range(-1, len(facts.symbols) + 1):
            linker.callers(Place(path, index))
            for call, place in linker.callees(Place(path, index)):
                for found in filter(None, [place, *linker.namesakes(path, call)]):
                    assert codebase.facts(found.path).symbols[found.index]
        assert {linker.origin(path, item) for item in facts.imports} <= {None, *codebase.paths}
        assert path not in linker.neighbours(path)
