import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from memsync.brain import links
from tests.kit import write

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def memex(id_, content, **more):
    dates = {"created": "2025-01-02T03:04:05.000Z", "updated": "2025-02-03T04:05:06.000Z"}
    entry = {"id": id_, "content": content, "category": "gotcha", **dates, **more}
    return {f".memex/archive/{id_}.json": json.dumps(entry, indent=2)}


def memix(id_, content, **more):
    entry = {"id": id_, "project_id": "shop", "kind": "decision", "content": content, **more}
    return {f".memix/brain/{id_}.json": json.dumps(entry, indent=2)}


AI_MEMORY = {
    "wiki/w/p/_meta.md": "---\nproject: shop\ntype: Scope Manifest\n---\n",
    "wiki/w/p/index.md": '---\nokf_version: "0.2"\n---\n# Index\nAll pages.\n',
    "wiki/w/p/log-2025-03.md": "## [2025-03-01] stop | A session\nIt ended.\n",
    "wiki/w/p/sessions/1.md": "# A session\nWe talked.\n",
    "wiki/w/p/_pending/idea.md": "# An idea\nNot agreed.\n",
    "wiki/w/p/gotchas/cold-cache.md": """---
tags:
- cache
pinned: true
summary: Note: the first request is slow.
generated:
  by: process:ai-memory/2.4.0
  at: 2025-03-04T05:06:07Z
source_files:
- path: app/[id]/page.tsx
  commit: abc123
relations:
  causes: [decisions/warm.md]
---
# Cold cache

See [the choice](../decisions/warm.md), [[warm]] and [[nowhere]], not `[[warm]]`.
""",
    "wiki/w/p/decisions/warm.md": "# Warm it: at deploy\n\nA job fills the cache.\n",
    "wiki/w/p/notes/how.md": "---\nkind: procedure\ntitle: Deploy: how\n---\nRun the script.\n",
    "wiki/w/p/notes/freeze.md": "---\nexpires_at: 2020-01-01\n---\nNo deploys.\n",
    "wiki/w/p/_slots/money.md": "---\nslot_kind: invariant\n---\nMoney is in cents.\n",
}
BASIC_MEMORY = {
    "notes/decisions/Queue Choice.md": """---
title: Queue Choice
type: decision
permalink: main/decisions/queue-choice
tags: infra, queues
created: 2025-04-05
modified: 2025-05-06T09:00:00+02:00
---
# Queue Choice

We use one queue. See [[ops/on-call]].

- [ ] ask finance
- [x] try it
- [the docs](https://example.com)

```
- [fact] only an example
```

## Observations
- [gotcha] Retries reorder messages #ordering
  when a consumer dies
- [technique] Batch by ten (saves money)

## Relations
- depends_on [[On Call]]
""",
    "notes/ops/On Call.md": "---\ntitle: On Call\ntype: note\npermalink: main/ops/on-call\n---\n"
    "One person a week.\n",
}
EVERYTHING = memex("a", "Use UTC.") | memix("b", "Use Redis.") | AI_MEMORY | BASIC_MEMORY


def entries(person):
    return person.brain.list(all=True)


def saying(person, words):
    (found,) = (each for each in entries(person) if words in each.text)
    return found


def test_memex_keeps_kind_tags_dates_confidence_files_and_status(ana):
    files = ["./src/a.ts", "/home/someone/b.ts"]
    write(ana.repo, memex("a", "Use UTC.", tags=["time"], confidence=0.65, related_files=files))
    write(ana.repo, memex("b", "Old.", status="archived") | memex("c", "Faded.", status="stale"))
    write(ana.repo, {".memex/MEMORY.md": "# Index\n- Use UTC.", ".memex/config.json": "{}"})
    done = ana.json("import", ".memex")
    assert (done["added"], done["skipped"]) == (3, [])
    utc = saying(ana, "UTC")
    assert (utc.kind, utc.tags, utc.confidence) == ("gotcha", ("time",), 0.65)
    assert utc.files == ("src/a.ts",) and "/home/someone/b.ts" in utc.text
    assert (utc.created, utc.updated) == ("2025-01-02T03:04:05Z", "2025-02-03T04:05:06Z")
    assert (utc.author, utc.via) == ("ana", "import")
    assert saying(ana, "Old").status == "archived"
    assert (saying(ana, "Faded").status, saying(ana, "Faded").tags) == ("active", ("stale",))
    assert ana.brain.import_files().removed == ()


def test_memix_keeps_relations_and_supersession_and_unfolds_json(ana):
    inner = {"title": "Use Postgres", "why": ["joins"], "none": [], "confidence": 0.9}
    write(ana.repo, memix("old", "Use Mongo.", superseded_by="new"))
    write(ana.repo, memix("new", json.dumps(inner), caused_by=["no"]))
    write(ana.repo, memix("no", "Floats for money", kind="negative") | memix("tasks", "[]"))
    write(ana.repo, {".memix/brain/pending.json": '{"upserts": []}'})
    done = ana.brain.import_files(".memix")
    assert [each.reason for each in done.skipped] == ["it is empty"]
    old, new, no = saying(ana, "Mongo"), saying(ana, "joins"), saying(ana, "Floats")
    assert new.text == f"- why:\n  - joins\n\n- caused_by [[{no.id}]]"
    assert (new.title, new.confidence, new.supersedes) == ("Use Postgres", 0.9, (old.id,))
    assert old.status == "superseded" and links.targets(old.text) == [new.id]
    assert (no.kind, no.title) == ("rule", "What not to do")
    assert ana.brain.import_files(".memix/brain/new.json").unchanged == 1


def test_the_memix_database_wins_over_an_older_mirror_and_is_not_written_to(ana):
    write(ana.repo, memix("a", "Old words.", updated_at="2025-01-01T00:00:00Z"))
    with closing(sqlite3.connect(ana.repo / ".memix/brain.db")) as db:
        db.execute("PRAGMA journal_mode=WAL")
        db.execute("CREATE TABLE brain_entries (id, project_id, kind, content, tags, updated_at)")
        row = ("a", "shop", "Warning", "New words.", '["x"]', "2025-02-01T00:00:00.123456789+00:00")
        db.execute("INSERT INTO brain_entries VALUES (?, ?, ?, ?, ?, ?)", row)
        db.commit()
        before = {path: path.read_bytes() for path in ana.repo.glob(".memix/brain.db*")}
        ana.brain.import_files(".memix")
        assert before == {path: path.read_bytes() for path in ana.repo.glob(".memix/brain.db*")}
    assert [(e.text, e.kind, e.tags) for e in entries(ana)] == [("New words.", "warning", ("x",))]


def test_ai_memory_keeps_pins_and_links_and_leaves_out_its_logs(ana, tmp_path):
    write(tmp_path / "data", AI_MEMORY)
    done = ana.brain.import_files(tmp_path / "data")
    assert (done.added, done.skipped) == (5, ())
    cold, warm = saying(ana, "is slow"), saying(ana, "A job")
    assert (cold.kind, cold.title, cold.tags) == ("gotcha", "Cold cache", ("cache",))
    assert cold.pinned and cold.files == (r"app/\[id\]/page.tsx",)
    assert cold.updated == "2025-03-04T05:06:07Z"
    assert cold.text == (
        "Note: the first request is slow.\n\n"
        f"See [[{warm.id}|the choice]], [[{warm.id}|warm]] and "
        f"[[nowhere]], not `[[warm]]`.\n\n- causes [[{warm.id}|decisions/warm.md]]"
    )
    assert (saying(ana, "script").kind, saying(ana, "script").title) == ("procedure", "Deploy: how")
    assert (saying(ana, "No deploys").status, saying(ana, "cents").kind) == ("archived", "rule")
    assert ana.brain.import_files(tmp_path / "data/wiki/w/p/gotchas/cold-cache.md").unchanged == 1


def test_basic_memory_gives_a_note_and_an_entry_for_each_fact(ana):
    write(ana.repo, BASIC_MEMORY)
    assert ana.brain.import_files("notes").added == 4
    note, fact = saying(ana, "one queue"), saying(ana, "Retries")
    assert (note.kind, note.tags) == ("decision", ("infra", "queues"))
    assert (note.created, note.updated) == ("2025-04-05T00:00:00Z", "2025-05-06T07:00:00Z")
    assert all(each in note.text for each in ("[ ] ask", "[x] try", "[the docs]", "an example"))
    assert "Observations" not in note.text
    assert links.targets(note.text) == [saying(ana, "a week").id, "On Call"]
    assert (fact.kind, fact.tags) == ("gotcha", ("infra", "ordering", "queues"))
    assert "consumer dies" in fact.text and links.targets(fact.text) == [note.id]
    assert "technique" in saying(ana, "technique: Batch by ten").tags


def test_ordinary_documentation_beside_a_store_is_read_as_before(ana):
    docs = {
        "docs/decisions/0001-x.md": "# X\n\n## Status\n\nSuperseded\n\n## Decision\n\nUse X.\n",
        "docs/concepts/y.md": "---\ntitle: Y\npermalink: /y/\n---\nAbout Y.\n",
        ".gitignore": ".memex/\nmine/\n",
        "mine/a.md": "---\ntitle: Mine\npermalink: mine/a\n---\nPrivate.\n",
    }
    write(ana.repo, docs | memex("a", "Use UTC."))
    ana.brain.import_files(".")
    sources = {each.source for each in entries(ana)}
    assert sources == {"docs/decisions/0001-x.md", "docs/concepts/y.md", "memex:archive/a.json"}


def test_two_people_importing_one_store_from_anywhere_make_one_set(ana, ben, tmp_path):
    write(ana.repo, EVERYTHING)
    write(
        tmp_path / "copy", {name: text.replace("\n", "\r\n") for name, text in EVERYTHING.items()}
    )
    assert (
        ana.brain.import_files(".").added == ben.brain.import_files(tmp_path / "copy").added == 11
    )
    for each in (ana, ben, ana):
        each.brain.sync()
    assert len(entries(ana)) == 11 and not ana.brain.conflicts()
    assert ana.brain.status().digest == ben.brain.status().digest


def test_importing_again_neither_reverts_nor_revives(ana):
    write(ana.repo, EVERYTHING)
    ana.brain.import_files(".")
    ana.brain.edit(saying(ana, "UTC").id, text="Use UTC everywhere.")
    ana.brain.archive(saying(ana, "Redis").id)
    assert ana.brain.import_files(".").unchanged == 11
    write(ana.repo, memex("a", "Use UTC.", tags=["time"], updated="2025-06-01T00:00:00Z"))
    assert ana.brain.import_files(".memex").updated == 1
    write(ana.repo, memex("a", "A stale clone's words.", updated="2025-03-01T00:00:00Z"))
    assert "newer version" in ana.brain.import_files(".memex").skipped[0].reason
    assert saying(ana, "everywhere").tags == ("time",)
    assert saying(ana, "Redis").status == "archived"


def test_what_left_the_store_is_reported_and_kept(ana):
    write(ana.repo, memex("a", "One.") | memex("b", "Two.") | memex("c", "Three."))
    ana.brain.import_files(".memex")
    (ana.repo / ".memex/archive/a.json").unlink()
    write(ana.repo, {".memex/archive/b.json": "{"})
    assert ana.brain.import_files(".memex").removed == (saying(ana, "One").id,)
    assert saying(ana, "One").status == "active"


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (memex("x", f"The token is {SECRET}"), "credential"),
        (memex("x", "Sure.", confidence="high"), "confidence"),
        (memex("x", "Tagged.", tags={"a": 1}), "tags"),
        (memex("x", ""), "no content"),
        (memix("x", "[" * 900 + "1" + "]" * 900), "too deeply"),
        ({"x.md": "---\ntitle: X\npermalink: x\n---\n" + "- [fact] a\n" * 1001}, "1000 facts"),
        ({".memex/archive/x.json": '{"id": "x", "con'}, "not JSON"),
        ({".memex/archive/x.json": "[" * 100_000}, "too deeply"),
        ({".memex/archive/x.json": "7"}, "no entry"),
        ({".memix/brain.db": "not a database"}, "database"),
        ({"p/_rules/x.md": "a\0\0b" * 50}, "binary"),
    ],
)
def test_one_bad_file_is_skipped_with_its_reason(ana, files, reason):
    write(ana.repo, memex("a", "Good.") | files)
    done = ana.brain.import_files(".")
    (skipped,) = done.skipped
    assert done.added == 1 and skipped.path in files
    assert reason in skipped.reason and SECRET not in skipped.reason


def test_a_date_that_cannot_be_read_is_named_and_the_entry_goes_in(ana):
    write(ana.repo, memex("a", "Good.", created="01/02/2025"))
    done = ana.brain.import_files(".memex")
    assert done.added == 1 and "date" in done.skipped[0].reason


def test_a_checkouts_links_are_not_followed_out_of_it(ana, tmp_path):
    write(tmp_path / "other", memex("a", "Someone's own."))
    (ana.repo / ".memex/archive").mkdir(parents=True)
    (ana.repo / ".memex/archive/a.json").symlink_to(tmp_path / "other/.memex/archive/a.json")
    assert ana.brain.import_files(".").skipped[0].reason == "it is a link"
    shutil.rmtree(ana.repo / ".memex")
    (ana.repo / ".memex").symlink_to(tmp_path / "other/.memex")
    assert "outside" in ana.brain.import_files(".memex").skipped[0].reason
    assert not entries(ana)


@pytest.mark.parametrize(
    ("files", "source", "kind"),
    [
        ({".memex/archive/a.json": '{"content": "X."}'}, "memex:archive/a.json", "note"),
        ({".memix/brain/a.json": '{"content": "X."}'}, "memix:default/a.json", "note"),
        ({"p/gotchas/a.md": "X."}, "ai-memory:p/gotchas/a.md", "gotcha"),
        ({"p/notes/a.md": "---\nkind: rule\n---\nX."}, "ai-memory:p/notes/a.md", "rule"),
        ({"p/runbooks/a.md": "X.", "p/log.md": "Y."}, "ai-memory:p/runbooks/a.md", "procedure"),
        ({"p/notes/a.md": "X.", "p/sessions/b.md": "Y."}, "ai-memory:p/notes/a.md", "note"),
        ({"p/a.md": "---\ntitle: A\n---\n- uses [[B]]"}, "basic-memory:a.md", "note"),
        ({"p/a.md": "---\ntype: note\n---\nX."}, "basic-memory:a.md", "note"),
    ],
)
def test_a_store_written_by_hand_imports_from_its_folder_or_above(ana, files, source, kind):
    write(ana.repo / "old", files)
    for named in ("old", "old/" + next(iter(files)).partition("/")[0]):
        assert not ana.brain.import_files(named).skipped
        assert [(each.source, each.kind) for each in entries(ana)] == [(source, kind)]


def test_an_editors_rule_that_looks_like_a_note_stays_an_instruction_file(ana):
    write(ana.repo, {".claude/rules/a.md": "---\ntitle: A\n---\n- [must] Use tabs.\n"})
    ana.brain.import_files(".")
    assert [each.source for each in entries(ana)] == [".claude/rules/a.md"]
