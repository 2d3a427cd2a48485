"""outline, callers, callees, impact and graph, as the command line answers them."""

from tests.kit import git, write


def test_outline_gives_imports_and_symbols_from_any_folder(shop):
    found = shop.json("outline", "tax.py", cwd="billing")
    assert (found["path"], found["language"]) == ("billing/tax.py", "python")
    assert [(each["module"], each["dead"]) for each in found["imports"]] == [("os", True)]
    wanted = {"name": "rate", "kind": "function", "start_line": 8, "end_line": 12, "complexity": 3}
    assert found["symbols"][1] | wanted == found["symbols"][1]
    assert "rate(country)" in found["symbols"][1]["signature"]
    assert shop.json("outline", "web/cart.ts")["imports"][0]["paths"] == ["web/money.ts"]
    assert "(unused: os)" in shop.run("outline", "billing/tax.py").stdout


def test_callers_are_resolved_or_marked_as_found_by_name(shop):
    here = {"name": "refund_payment", "path": "billing/refunds.py"}
    wanted = [here | {"line": 7, "resolved": True}, here | {"line": 6, "resolved": False}]
    for typed in ("total", "Invoice.total", "Invoice::total()", "billing/invoice.py:total"):
        assert shop.json("callers", typed) == wanted
    assert [each.name for each in shop.brain.callers("formatPrice")] == ["renderCart"]
    assert [each.name for each in shop.brain.callers("tax.rate")] == ["total"]
    assert [(e.name, e.resolved) for e in shop.brain.callers("round")] == [("total", False)]
    assert shop.brain.callers("unrelated_chore") == []


def test_callees_point_to_definitions(shop):
    assert shop.json("callees", "Invoice.total") == [
        {"name": "rate", "path": "billing/tax.py", "line": 8, "resolved": True},
        {"name": "round", "path": None, "line": None, "resolved": False},
    ]


def test_impact_gives_the_way_to_each_file_and_the_history(shop):
    git(shop.repo, "add", "billing")
    git(shop.repo, "commit", "-m", "Start billing")
    found = shop.json("impact", "billing/tax.py")
    assert found["files"] == [
        {"path": "billing/invoice.py", "depth": 1, "via": ["billing/tax.py"]},
        {"path": "billing/refunds.py", "depth": 2, "via": ["billing/tax.py", "billing/invoice.py"]},
    ]
    assert (found["churn"], found["authors"]) == (1, ["Test"])
    assert found["commits"][0]["summary"] == "Start billing"
    assert "billing/invoice.py" in found["changes_with"]
    assert "via billing/invoice.py" in shop.run("impact", "billing/tax.py").stdout
    assert shop.brain.impact("web").files == ()


def test_impact_reaches_the_files_of_a_go_package_that_import_nothing(ana):
    files = {"a.go": "func Rate() {}", "b.go": "func Total() { Rate() }", "c.go": "func Other() {}"}
    write(ana.repo, {name: f"package tax\n\n{text}\n" for name, text in files.items()})
    assert [each.path for each in ana.brain.impact("a.go").files] == ["b.go"]


def test_graph_names_central_files_bridges_and_cycles(shop):
    write(shop.repo, {"x.py": "import y\n", "y.py": "import x\n"})
    found = shop.json("graph")
    assert found["cycles"] == [["x.py", "y.py"]] and found["bridges"] == ["billing/invoice.py"]
    assert "billing/tax.py" in found["central"] and "billing/refunds.py" not in found["central"]
    assert "x.py → y.py → x.py" in shop.run("graph").stdout


def test_what_is_not_there_is_an_error_that_says_why(shop):
    write(shop.repo, {"notes.txt": "x", ".gitignore": "gen.py", "gen.py": "x = 1"})
    causes = {"none.py": "no file", "notes.txt": "language", "gen.py": "ignored", "web": "folder"}
    for path, cause in (causes | {"../x.py": "outside"}).items():
        assert cause in shop.error("outline", path)["message"]
    for command in ("callers", "callees"):
        for symbol in ("nothing", "", "Other.rate", "web/cart.ts:rate"):
            assert shop.error(command, symbol)["code"] == "unknown_symbol"


def test_ruby_calls_need_no_brackets_and_variables_are_no_calls(ana):
    methods = "def net\n 1\nend\ndef tax\n 2\nend\ndef total(tax)\n sum = net + tax\n sum\nend\n"
    write(ana.repo, {"cart.rb": f"class Cart\n{methods}end\n"})
    assert [(each.name, each.resolved) for each in ana.brain.callees("total")] == [("net", True)]


def test_a_call_of_overloads_is_never_resolved_to_the_wrong_one(ana):
    write(ana.repo, {"A.java": "class A {\nvoid f() {}\nvoid f(int n) {}\nvoid g() { f(1); }\n}"})
    assert [(e.line, e.resolved) for e in ana.brain.callees("g")] == [(2, False), (3, False)]


def test_a_bracket_left_open_hides_no_later_definition(ana):
    source = "def one():\n    x = f(1, ')',\n\nclass Two:\n    def three(self):\n        return 3\n"
    write(ana.repo, {"a.py": source, "a.c": "typedef struct { int n; } Cart;\n"})
    found = ana.brain.outline("a.py")
    assert found.has_errors and [each.name for each in found.symbols] == ["one", "Two", "three"]
    assert ana.brain.outline("a.c").symbols[0].signature == "typedef struct Cart"
