"""The wiki: exporting pages, and importing what people did to them."""

import random
import shutil

import pytest
import yaml

from memsync import MemsyncError
from memsync.transfer.wiki.page import Page, parse, render
from tests.kit import write


def export(who, **how):
    """What changed, by path in the wiki."""
    changes = who.brain.export_wiki("wiki", **how)
    return {c.path.removeprefix("wiki/"): c.action for c in changes if c.action != "unchanged"}


def back(who, path="wiki", **how):
    done = who.brain.import_files(path, **how)
    return done.added, done.updated, [each.reason for each in done.skipped]


def files(who):
    paths = (path for path in (who.repo / "wiki").rglob("*") if path.is_file())
    return {path.relative_to(who.repo / "wiki").as_posix(): path.read_bytes() for path in paths}


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def page(ana):
    """The exported page of a three-line decision, whose id is `ana.id`."""
    fields = {"kind": "decision", "title": "Use Postgres", "tags": ["db", "no", "1.10"]}
    ana.id = ana.brain.add("one\ntwo\nthree", **fields, pin=True, confidence=0.8).entry.id
    assert export(ana) == {"decisions/Use Postgres.md": "created", "index.md": "created"}
    return ana.repo / "wiki/decisions/Use Postgres.md"


def test_replicas_write_the_same_pages_of_active_team_entries(ana, ben, page):
    ana.brain.add("Hush", title="Private", private=True)
    ana.brain.archive(ana.brain.add("Hush hush").entry.id)
    ben.brain.add("See [[Private]]", title="use postgres", kind="gotcha", layer="api")
    for who in (ana, ben, ana):
        who.brain.sync()
    assert len(export(ana, check=True)) == 2 and len(export(ana)) == 2 and export(ana) == {}
    export(ben)
    assert files(ana) == files(ben) and b"Hush" not in b"".join(files(ana).values())
    front = yaml.safe_load(page.read_text().split("---\n")[1])
    assert front["tags"] == ["1.10", "db", "no"] and front["id"] == ana.id
    assert (front["pinned"], front["confidence"], front["layer"]) == (True, 0.8, ".")
    assert "- [[Use Postgres]]" in (ana.repo / "wiki/index.md").read_text()


def test_names_suit_every_disk(ana):
    titles = [
        "CON",
        "nul.txt",
        "a/b: c?",
        "AGENTS",
        "index",
        "..",
        "数据库" * 40,
        "Ab",
        "aB",
        "x.md",
    ]
    ids = [ana.brain.add(f"text {n}", title=title).entry.id[:8] for n, title in enumerate(titles)]
    names = {name[6:-3] for name in export(ana) if name != "index.md"}
    assert names > {"CON_", "nul_.txt", "a b c", f"AGENTS ({ids[3]})", f"index ({ids[4]})", "x md"}
    assert names > {"text 5", ("数据库" * 40)[:50]} and len({n.lower() for n in names}) == 10
    assert back(ana) == (0, 0, []) and export(ana) == {}


def test_any_values_come_back_from_front_matter():
    pieces = [*"ab1 :#-'\"\\[]{}*&!|>%@`,~\t\n\x85\u2028\x7f\ufeffé数😀", "no", "null", "---"]
    chance = random.Random(1)
    for _ in range(1000):
        word, tag = ("".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in "ab")
        made = Page({"title": word, "tags": (tag,)}, "---\ntext")
        assert parse(render(made), "it") == made
        assert yaml.safe_load(render(made).split("\n---\n")[0]) == {"title": word, "tags": [tag]}
        try:
            read = parse(f"---\ntitle: {word}\nmine: {tag}\n{word}: 1\n---\ntext", "it")
        except MemsyncError as error:
            assert "front matter" in error.message
        else:
            assert parse(render(read), "it").values == read.values


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_page_that_was_only_saved_again_writes_nothing(ana, page, encoding):
    _, front, body = page.read_text().split("---\n")
    restyled = yaml.dump(yaml.safe_load(front) | {"aliases": ["PG"]}, default_flow_style=None)
    page.write_bytes(f"---\n{restyled}---{body}\n".replace("\n", "\r\n").encode(encoding))
    ana.brain.edit(ana.id, text="newer")
    assert back(ana) == (0, 0, []) and len(ana.brain.history(ana.id)) == 2
    assert export(ana) == {"decisions/Use Postgres.md": "updated"}
    assert "aliases: [PG]\n---\n\nnewer" in page.read_text() and export(ana) == {}


def test_an_edit_waits_for_import_and_merges_with_the_teams(ana, page):
    change(page, "\none", "\nONE")
    change(page, "  - db\n", "")
    change(page, "pinned: true", "pinned: false")
    ana.brain.edit(ana.id, text="one\ntwo\nTHREE", tags=["new"])
    before = files(ana)
    assert export(ana) == {"decisions/Use Postgres.md": "skipped"} and files(ana) == before
    assert back(ana, dry_run=True) == back(ana, page) == (0, 1, []) and back(ana) == (0, 0, [])
    change(page, "\nONE", "\nOne!")
    assert back(ana) == (0, 1, [])
    entry = ana.brain.show(ana.id)
    assert (entry.text, entry.tags) == ("One!\ntwo\nTHREE", ("1.10", "new", "no"))
    assert not entry.pinned and not entry.disputed and entry.confidence == 0.8
    assert export(ana) == {"decisions/Use Postgres.md": "updated"} and back(ana) == (0, 0, [])


def test_an_edit_that_clashes_is_a_conflict(ana, page):
    change(page, "two", "mine")
    ana.brain.edit(ana.id, text="one\ntheirs\nthree")
    assert "conflict" in back(ana)[2][0]
    assert {v.text.split()[1] for v in ana.brain.show(ana.id).versions} == {"mine", "theirs"}
    export(ana)
    change(page, "three", "3")
    assert "disputed: true" in page.read_text() and "memsync resolve" in back(ana)[2][0]


def test_links_name_pages_and_come_back_as_they_were(ana, page):
    plain = ana.brain.add("No title: here", key="plain").entry.id
    text = f"[[{ana.id[:8]}#Why|why]] [[use postgres]] [[plain]] [[none]] `[[plain]]`"
    id_ = ana.brain.add(text, title="Links").entry.id
    export(ana)
    links = ana.repo / "wiki/notes/Links.md"
    shown = "[[Use Postgres#Why|why]] [[Use Postgres]] [[No title here]] [[none]] `[[plain]]`"
    assert links.read_text().endswith(f"\n{shown}\n")
    page.rename(page.with_name("PG.md"))
    change(links, "[[Use Postgres", "[[PG")
    change(ana.repo / "wiki/index.md", "[[Use Postgres", "[[PG")
    assert back(ana) == (0, 0, []) and ana.brain.import_files("wiki").removed == ()
    change(links, "`[[plain]]`", "`[[plain]]` more")
    change(page.with_name("PG.md"), "three", "[[No title here]] [[Links]]")
    assert back(ana) == (0, 2, [])
    assert ana.brain.show(id_).text == text + " more"
    assert ana.brain.show(ana.id).text.endswith(f"[[{plain}|No title here]] [[Links]]")
    assert export(ana)["decisions/PG.md"] == "removed" and page.exists() and export(ana) == {}


def test_a_new_page_becomes_one_entry(ana, page):
    new = ana.repo / "wiki/gotchas/Cold starts.md"
    new.write_text("---\ntags: aws, slow\n---\nThey take 3 s.")
    assert export(ana) == {"gotchas/Cold starts.md": "skipped"}
    assert back(ana) == (1, 0, []) and back(ana) == (0, 0, [])
    change(new, "3 s", "4 s")
    assert export(ana)["gotchas/Cold starts.md"] == "skipped" and back(ana, new) == (0, 1, [])
    new.rename(new.with_name("Renamed.md"))
    assert back(ana) == (0, 0, [])
    (entry,) = ana.brain.list(kind="gotcha")
    assert (entry.title, entry.text, entry.tags) == (
        "Cold starts",
        "They take 4 s.",
        ("aws", "slow"),
    )
    assert export(ana) == {"gotchas/Cold starts.md": "created", "gotchas/Renamed.md": "removed"}
    ana.brain.edit(entry.id, title="Warm")
    export(ana)
    new.write_text("Something else")
    assert back(ana) == (1, 0, []) and ana.brain.show(entry.id).text == entry.text


@pytest.mark.parametrize("verb", ["archive", "erase"])
def test_a_new_page_does_not_bring_its_entry_back(ana, page, verb):
    write(ana.repo / "wiki", {"notes/New.md": "Text"})
    assert back(ana) == (1, 0, [])
    getattr(ana.brain, verb)(ana.brain.list(kind="note")[0].id)
    assert back(ana) == (0, 0, []) and export(ana) == {"notes/New.md": "skipped"}


def test_a_deleted_page_is_reported_and_a_gone_entrys_page_removed(ana, page):
    page.unlink()
    assert ana.brain.import_files("wiki").removed == (ana.id,)
    assert export(ana) == {"decisions/Use Postgres.md": "created"}
    ana.brain.erase(ana.id)
    assert not page.exists() and export(ana) == {}
    assert export(ana, remove=True) == {"index.md": "removed"}
    assert not (ana.repo / "wiki").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("title: Use Postgres", "title: a: b", "line 3"),
        ("kind: decision", "kind: wish", "no kind"),
        ("kind: decision", "kind: " + "[" * 100_000, "nest"),
        ('layer: "."', "layer: ../up", "not a folder"),
        ("confidence: 0.8", "confidence: nan", "0 to 1"),
        ("one\ntwo\nthree", "", "empty"),
        ("---\nid", "id", "lost its front matter"),
    ],
    ids=range(7),
)
def test_a_page_that_cannot_be_imported_says_why_and_is_kept(ana, page, old, new, cause):
    change(page, old, new)
    before = files(ana)
    done = ana.brain.import_files("wiki")
    assert cause in done.skipped[0].reason and (done.added, done.updated, done.removed) == (
        0,
        0,
        (),
    )
    assert export(ana) == {"decisions/Use Postgres.md": "skipped"} and files(ana) == before


def test_a_copy_of_a_page_does_not_edit_the_original(ana, page):
    change(shutil.copy(page, page.with_name("A.md")), "two", "other")
    assert "copy of" in back(ana)[2][0] and export(ana) == {"decisions/A.md": "skipped"}


def test_files_that_are_not_ours_are_left_alone(ana, tmp_path):
    theirs = {"index.md": "Mine", "notes/taken.md": "Mine", "decisions/0001-x.md": "# An ADR\nText"}
    write(ana.repo / "wiki", theirs)
    (tmp_path / "outside").mkdir()
    for link in ("wiki/rules", "out"):
        (ana.repo / link).symlink_to(tmp_path / "outside")
    for title, kind in (("Taken", "note"), ("Rule", "rule"), ("Ours", "decision")):
        ana.brain.add("Text of " + title, title=title, kind=kind)
    skipped = dict.fromkeys(("index.md", "notes/taken.md", "rules/Rule.md"), "skipped")
    assert export(ana) == skipped | {"decisions/Ours.md": "created"}
    assert [entry.source for entry in ana.brain.list(scope="repo")] == ["wiki/decisions/0001-x.md"]
    export(ana, remove=True)
    assert all(files(ana)[name] == text.encode() for name, text in theirs.items())
    with pytest.raises(MemsyncError, match="outside the repository"):
        ana.brain.export_wiki("out")
    assert not any((tmp_path / "outside").iterdir())


def test_a_wiki_is_not_read_as_instruction_files(ana, page):
    write(
        ana.repo / "wiki", {"decisions/New.md": "Not yet imported", "rules/AGENTS.md": "Nor this"}
    )
    assert ana.brain.list(scope="repo") == [] and ana.brain.import_files().added == 0
    assert ana.brain.import_files(".").added == 0


def test_a_page_from_a_teammate_who_is_ahead_waits_for_a_pull(ana, ben, page):
    shutil.copytree(ana.repo / "wiki", ben.repo / "wiki")
    assert export(ben)["decisions/Use Postgres.md"] == "skipped"
    change(ben.repo / "wiki/decisions/Use Postgres.md", "two", "2")
    assert "memsync pull" in back(ben)[2][0]
    ana.brain.sync(), ben.brain.sync()
    assert ben.json("import", "wiki")["updated"] == 1
    assert ben.brain.show(ana.id).text == "one\n2\nthree"
