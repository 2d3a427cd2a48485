import json
from html.parser import HTMLParser
from urllib.parse import quote

import pytest

from memsync.dashboard import routes
from memsync.dashboard.graph import MAX_NODES, import_diagram
from memsync.dashboard.markup import html, line_diff
from memsync.entries.proposals import propose_entry
from memsync.usage.uses import UseCounts
from tests.dashboard.client import served
from tests.kit import write

CODE = {
    "lib/tax.py": "def rate():\n    return 2\n",
    "app.py": "from lib.tax import rate\n\ndef total():\n    return rate()\n",
}


@pytest.fixture
def api(ana):
    with served(ana) as client:
        yield client


def marked(diff):
    return [line["op"] + line["text"] for line in diff]


def test_an_entry_is_added_edited_archived_and_restored(ana, api):
    other = ana.brain.add("Ports", key="ports").entry.id
    id_ = api.post("entries", text="**one**\nsee [[ports]]", tags=["a"])["entry"]["id"]
    edit = {"text": "**two**\nsee [[ports]]", "based_on": "**one**\nsee [[ports]]"}
    assert api.ask("PATCH", f"/api/entries/{id_}", edit)["entry"] == ana.brain.show(id_).to_json()
    assert api.ask("PATCH", f"/api/entries/{id_}", edit | {"text": "x"}, 409) == "changed_meanwhile"
    assert api.ask("PATCH", f"/api/entries/{id_}", {"text": "x"}, 400) == "invalid"
    shown = api.get(f"entries/{id_[:8]}")
    assert "<strong>two</strong>" in shown["html"]
    assert shown["linked"] == [
        {"id": other, "relation": "link", "direction": "out", "headline": "Ports"}
    ]
    assert marked(shown["history"][1]["diff"]) == ["-**one**", "+**two**", " see [[ports]]"]
    assert api.post(f"entries/{id_}/archive")["entry"]["status"] == "archived"
    assert api.post(f"entries/{id_}/restore")["entry"]["status"] == "active"
    assert len(api.get("log")) == 5
    heir = api.post("entries", text="New ports", supersedes=other)["entry"]["id"]
    ties = [(e["id"], e["relation"], e["direction"]) for e in api.get(f"entries/{other}")["linked"]]
    assert (heir, "supersedes", "in") in ties
    assert api.get("entries/ffffffff", 404) == "unknown_id"


def test_entries_are_filtered_and_paged(ana, api):
    write(ana.repo, {"AGENTS.md": "# Style\n\nUse tabs.\n", "lib/a.txt": ""})
    ids = [ana.brain.add(f"note {n}", tags=["odd"] * (n % 2)).entry.id for n in range(5)]
    ana.brain.add("mine", kind="rule", layer="lib", private=True)
    ana.brain.archive(ids[0])
    pages = [api.get("entries", limit=2, offset=at)["entries"] for at in (0, 2, 4)]
    texts = [entry["text"] for page in pages for entry in page]
    assert texts == ["mine", "note 4", "note 3", "note 2", "note 1"]
    totals = {"tag=odd": 2, "kind=rule": 1, "layer=lib": 1, "scope=team": 4, "scope=repo": 1}
    totals |= {"status=all": 6, "status=archived": 1, "scope=team&author=ana": 4, "author=b": 0}
    assert {q: api.ask("GET", f"/api/entries?{q}")["total"] for q in totals} == totals
    section = api.get("entries", scope="repo")["entries"][0]["id"]
    assert api.get(f"entries/{section}")["history"] == []
    assert api.post(f"entries/{section}/archive", 403) == "read_only"


def test_what_is_hidden_comes_with_its_reason(ana, api):
    write(ana.repo, CODE)
    outer = ana.brain.add("Use tabs", key="indent").entry.id
    inner = ana.brain.add("Use spaces", key="indent", layer="lib").entry.id
    (hidden,) = api.get("effective", path="lib")["hidden"]
    assert (hidden["entry"]["id"], hidden["reason"], hidden["by"]) == (outer, "overridden", inner)
    assert [each["layer"] for each in api.get("layers")] == [".", "lib"]


def test_lists_follow_every_kind_of_change(ana, ben, api):
    write(ana.repo, CODE)
    ids = [ana.brain.add(f"note {n}").entry.id for n in range(4)]
    ana.brain.sync(), ben.brain.sync()
    changes = [
        lambda: ana.brain.edit(ids[0], layer="lib", kind="gotcha"),
        lambda: ana.brain.archive(ids[0]),
        lambda: ana.brain.add("yours", personal=True),
        lambda: (ben.brain.edit(ids[1], layer="lib"), ben.brain.sync()),
        lambda: (ana.brain.edit(ids[1], layer="web"), ana.brain.sync()),
        lambda: ana.brain.erase(ids[2]),
        ana.brain.reindex,
    ]
    for change in changes:
        api.get("entries")
        change()
        assert api.get("layers") == [each.to_json() for each in ana.brain.layers()]
        for which in ({}, {"layer": "lib"}, {"layer": "web"}, {"kind": "gotcha"}):
            listed = {each["id"]: each for each in api.get("entries", **which)["entries"]}
            assert listed == {each.id: each.to_json() for each in ana.brain.list(**which)}
        bens = {each["id"] for each in api.get("entries", author="Ben")["entries"]}
        assert bens == {each.id for each in ana.brain.list() if each.author == "ben"}


def test_each_layer_of_what_is_effective_is_paged_with_keys_first(ana, api):
    write(ana.repo, CODE)
    for text, layer in (("a", "."), ("b", "."), ("c", "lib")):
        ana.brain.add(text, layer=layer)
    ana.brain.add("d", key="kept"), ana.brain.add("e", key="off")
    off = api.post("disable", key="off", layer="lib")["entry"]
    first = api.get("effective", path="lib/tax.py", limit=1)
    assert [each["text"] for each in first["entries"]] == ["d", "c"]
    assert [tuple(each.values()) for each in first["totals"]] == [(".", 3, 1), ("lib", 1, 0)]
    assert (first["folder"], first["causes"]) == ("lib", [off])
    rest = api.get("effective", path="lib", layer=".", offset=1)
    assert {each["text"] for each in rest["entries"]} == {"a", "b"} and rest["hidden"] == []
    assert api.post("disable", 404, key="none", layer="lib") == "unknown_id"
    assert api.post("disable", 400, layer="lib") == "invalid"


def test_a_history_is_paged_from_its_end_and_can_be_reverted_to(ana, api):
    id_ = ana.brain.add("0").entry.id
    for text in "1234":
        ana.brain.edit(id_, text=text)
    pages = [api.get(f"entries/{id_}", limit=2, offset=at) for at in (0, 2, 4, 6)]
    assert ["".join(v["text"] for v in page["history"]) for page in pages] == ["34", "12", "0", ""]
    assert pages[0]["revisions"] == 5 and marked(pages[0]["history"][0]["diff"]) == ["-2", "+3"]
    rev = pages[1]["history"][0]["rev"]
    assert api.post(f"entries/{id_}/revert", rev=rev)["entry"]["text"] == "1"
    assert api.post(f"entries/{id_}/revert", 400) == "invalid"


def test_a_conflict_is_shown_as_diffs_and_resolved(ana, ben, api):
    id_ = ana.brain.add("same\n30 s").entry.id
    ana.brain.sync(), ben.brain.sync()
    ana.brain.edit(id_, text="same\n10 s"), ben.brain.edit(id_, text="same\n60 s")
    ben.brain.sync(), ana.brain.sync()
    summary = api.get("summary")
    assert summary["conflicts"] == 1 and summary["remotes"][0]["name"] == "origin"
    assert {each["name"] for each in summary["members"]} == {"ana", "ben"}
    assert api.get("status") == ana.brain.status().to_json()
    assert api.get(f"entries/{id_}")["versions"] == api.get("conflicts")[0]["versions"]
    assert api.get("conflicts", offset=1) == []
    (bens,) = (each for each in api.get("conflicts")[0]["versions"] if each["author"] == "ben")
    assert marked(bens["diff"]) == [" same", "-10 s", "+60 s"]
    assert api.post(f"entries/{id_}/resolve", take=bens["rev"])["entry"]["text"] == "same\n60 s"
    assert api.post(f"entries/{id_}/resolve", 409, take=bens["rev"]) == "not_disputed"


def test_proposals_are_settled(ana, api):
    for text in ("Use tabs", "Deploy on Fridays", "Prefer Postgres"):
        propose_entry(ana.project, text, kind="rule", via="agent:test")
    first, second, third = api.get("proposals")
    assert marked(first["diff"]) == ["+" + first["text"]]
    assert api.post(f"entries/{first['id']}/approve")["entry"]["status"] == "active"
    assert api.post(f"entries/{second['id']}/dismiss")["entry"]["verdict"] == "dismissed"
    assert api.post(f"entries/{third['id']}/incorrect")["entry"]["verdict"] == "incorrect"
    assert api.get("proposals") == []


def test_a_preview_and_a_search_count_as_no_use(ana, api):
    write(ana.repo, CODE)
    id_ = ana.brain.add("The tax rate is set by finance").entry.id
    packet = api.get("context", task="change the tax rate")
    assert id_ in [item.get("id") for item in packet["items"]]
    assert api.get("search", query="finance")["results"][0]["id"] == id_
    assert not UseCounts(ana.local).of(id_)[0] and api.get("stats")["days"] == []
    real = ana.brain.context("change the tax rate")
    assert real.text == packet["text"] and UseCounts(ana.local).of(id_)[0]
    (day,) = api.get("stats")["days"]
    assert (day["packets"], day["compiled"]) == (1, real.tokens)
    assert api.get("learning").keys() == {"points", "policies"}


def test_the_graph_leads_to_a_blast_radius(ana, api):
    write(ana.repo, CODE)
    graph = api.get("diagram")
    assert graph["edges"] == [{"from": "app.py", "to": "lib/tax.py", "imports": 1}]
    blast = api.get("impact", path=graph["hot_spots"][0]["path"])
    assert [each["path"] for each in blast["files"]] == ["app.py"] and blast["risk"]["reasons"]
    assert [node["path"] for node in api.get("diagram", path="app.py")["nodes"]] == ["app.py"]
    assert api.get("diagram", 404, path="nowhere") == "not_found"


def test_a_large_graph_is_folded_into_folders():
    imports = {f"src/p{p}/f{f}.py": ["src/p0/f0.py"] for p in range(3) for f in range(100)}
    whole, inside = import_diagram(imports, {}, "."), import_diagram(imports, {}, "src/p0")
    assert [(node["type"], node["files"]) for node in whole["nodes"]] == [("folder", 100)] * 3
    assert whole["edges"][0] == {"from": "src/p1", "to": "src/p0", "imports": 100}
    assert (len(inside["nodes"]), inside["omitted"]) == (MAX_NODES, 100 - MAX_NODES)
    assert inside["nodes"][0]["dependents"] == 299


@pytest.mark.parametrize(
    "text",
    [
        "<script>x()</script> <img src=x onerror=x()>",
        "[a](javascript:x()) [b](JaVa&#x53;cript:x()) <vbscript:x> [c](data:text/html,x) [d](/api)",
        '![a"><b>](https://example.com/a.png "t") ![b](data:image/png;base64,AA) ![c]() [e]()',
        '[a](https://example.com/"onclick="x "b\\" onclick=\\"x")\n\n```"><script>\nx\n```',
        "| a |\n|:-:|\n| b |",
        "<i>" * 30_000,
    ],
    ids=range(6),
)
def test_markdown_brings_nothing_that_runs_or_loads(text):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attrs):
            assert tag in {"p", "a", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
            assert dict(attrs).keys() <= {"href", "title", "rel", "target", "class", "align"}
            assert (dict(attrs).get("href") or "https://").startswith("https://")

    assert html(text)
    Checker().feed(html(text))


def test_a_diff_holds_both_texts():
    diff = line_diff("a\nb\nc\n\nd", "x\na\nc\n\ne")
    assert marked(diff) == ["+x", " a", "-b", " c", " ", "-d", "+e"]


def test_no_odd_value_in_any_field_of_any_route_is_a_server_error(ana, api):
    write(ana.repo, CODE)
    id_ = ana.brain.add("something").entry.id
    texts = ["\0", "../..", "a" * 5000, "a/" * 200, "-1", "0", "9" * 9, '"(*', "app.py/x", "\ud800"]
    table = routes.route_table(daemon=None)
    for name, (_, fields) in table.items():
        method, route = name.split()
        path = f"/api/{route.format(id=id_)}"
        quoted = [quote(text, safe="", errors="surrogatepass") for text in texts]
        asks = [(f"/api/{route.format(id=text)}", None) for text in quoted if "{" in route]
        if method == "GET":
            asks += [(f"{path}?{field}={text}", None) for field in fields for text in quoted]
        else:
            base = {key: "something" for key in ("text", "based_on") if key in fields}
            values = [*texts, 1.5, {}, [1], [None], [["a"]], ["\ud800"], ["["], True]
            asks += [(path, base | {field: value}) for field in fields for value in values]
            asks += [(path, data) for data in (b"[", b"[]", b"\xff", b"[" * 99_999, b'{"id":"a"}')]
        for target, body in asks:
            with api.opened(method, target, body) as response:
                answer = json.load(response)
            assert response.status < 500, (target[:80], str(body)[:80], answer)
            assert response.status == 200 or answer["error"]["hint"]
