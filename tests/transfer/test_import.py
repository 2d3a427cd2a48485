import json

import pytest

from memsync import MemsyncError
from tests.kit import ROOT

GUIDE = "# Deploy\n\nBuild.\nTest.\nWait 10.\n\n# Style\n\nUse tabs.\n"
ROWS = (ROOT / "examples/monorepo/memory.jsonl").read_text()


def take(who, text, name="AGENTS.md", **options):
    (who.repo / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return who.brain.import_files(() if name == "AGENTS.md" else name, **options)


def counts(done):
    return done.added, done.updated, done.unchanged


def titled(who):
    return {entry.title: entry for entry in who.brain.list(all=True)}


def test_importing_again_or_elsewhere_makes_one_set_of_entries(ana, ben):
    assert counts(take(ana, GUIDE)) == counts(take(ben, GUIDE)) == (2, 0, 0)
    assert counts(take(ana, GUIDE)) == (0, 0, 2)
    ben.brain.sync()
    ana.brain.sync()
    seen = [(e.source, e.via, len(ana.brain.history(e.id))) for e in ana.brain.list()]
    assert seen == [("AGENTS.md", "import", 1)] * 2
    assert ana.brain.list(scope="repo") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_crlf_file_gives_the_same_entries_as_an_lf_one(ana, encoding):
    take(ana, GUIDE)
    assert counts(take(ana, GUIDE.replace("\n", "\r\n").encode(encoding))) == (0, 0, 2)


@pytest.mark.parametrize("syncs_first", [True, False])
def test_a_stale_clone_neither_reverts_nor_revives(ana, ben, syncs_first):
    take(ana, GUIDE)
    assert counts(take(ana, GUIDE.replace("10", "30"))) == (0, 1, 1)
    ana.brain.archive(titled(ana)["Style"].id)
    ana.brain.sync()
    if syncs_first:
        ben.brain.sync()
    take(ben, GUIDE)
    ben.brain.sync()
    assert ben.brain.status().digest == ana.brain.status().digest
    assert [entry.text for entry in ben.brain.list()] == ["Build.\nTest.\nWait 30."]


def test_new_text_merges_with_the_teams_edits_or_is_a_conflict(ana):
    take(ana, GUIDE)
    ana.brain.edit(titled(ana)["Deploy"].id, text="Build all.\nTest.\nWait 10.", tags=["ops"])
    ana.brain.edit(titled(ana)["Style"].id, text="Use spaces.")
    assert counts(take(ana, GUIDE)) == (0, 0, 2)
    take(ana, GUIDE.replace("10", "30").replace("tabs", "both"))
    deploy, style = titled(ana)["Deploy"], titled(ana)["Style"]
    assert (deploy.text, deploy.tags) == ("Build all.\nTest.\nWait 30.", ("ops",))
    assert {version.text for version in style.versions} == {"Use spaces.", "Use both."}


def test_sections_that_are_gone_are_reported_and_stay(ana):
    take(ana, GUIDE)
    ids = {title: entry.id for title, entry in titled(ana).items()}
    assert take(ana, "other", "notes.md").removed == ()
    assert take(ana, GUIDE.partition("# Style")[0]).removed == (ids["Style"],)
    (ana.repo / "AGENTS.md").unlink()
    assert set(ana.brain.import_files().removed) == set(ids.values())
    assert len(ana.brain.list()) == 3


def test_a_dry_run_says_what_the_real_one_does_and_writes_nothing(ana):
    take(ana, GUIDE)
    before = ana.brain.status()
    for file in (
        ("# Deploy\n\nnovel\n\n# New\n\nx", "AGENTS.md"),
        (ROWS + ROWS + "bad", "a.jsonl"),
    ):
        rehearsed = take(ana, *file, dry_run=True)
        assert ana.brain.status() == before
        assert take(ana, *file) == rehearsed and rehearsed.added
        before = ana.brain.status()


LINES = ROWS.splitlines()
SAVED_AS = {
    "crlf.jsonl": ROWS.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf16.JSONL": ROWS.encode("utf-16"),
    "capitals.ndjson": ROWS.replace('"text"', '"Text"').replace('"rule"', '"Rule "'),
    "pasted.jsonl": f"```jsonl\n# ours\n// all of them\n{ROWS}```\n",
    "commas.jsonl": ",\n".join(LINES),
    "array.json": json.dumps(list(map(json.loads, LINES)), indent=2),
    "lines.json": ROWS,
    "backup.txt": ROWS,
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_rows_are_read_however_they_were_saved(ana, name):
    assert take(ana, ROWS, "clean.jsonl").added == len(LINES)
    done = take(ana, SAVED_AS[name], name)
    assert (counts(done), done.skipped) == ((0, 0, len(LINES)), ())


def test_a_bad_row_is_named_and_the_others_go_in(ana):
    bad = ["[1]", "{", "{}", '{"text": 1}', '{"text": ""}', '{"text": "x", "kind": "poem"}']
    bad += ['{"text": "x", "layer": "../y"}', '{"text": "x", "id": "a b"}', "[" * 100_000]
    bad += ['{"text": "\\ud800"}', '{"id": "a", "revisions": [1]}', '{"text": "x", "tags": {}}']
    done = take(ana, "\n".join([*bad, '{"text": "fine"}']), "a.jsonl")
    places = [each.reason.partition(":")[0] for each in done.skipped]
    assert places == [f"line {number + 1}" for number in range(len(bad))]
    assert [entry.text for entry in ana.brain.list()] == ["fine"]


def test_json_that_holds_no_rows_is_refused_rather_than_read_as_prose(ana):
    with pytest.raises(MemsyncError, match="not JSON Lines"):
        take(ana, '{\n  "name": "shop"\n}\n', "package.json")


def test_a_row_keeps_its_id_and_a_later_one_updates_it(ana):
    first = '{"id": "ADR-7", "text": "one", "tags": ["a"]}'
    take(ana, first, "a.jsonl")
    assert counts(take(ana, '{"id": "ADR-7", "text": "two"}', "a.jsonl")) == (0, 1, 0)
    assert counts(take(ana, first, "old-copy.jsonl")) == (0, 0, 1)
    assert (ana.brain.show("ADR-7").text, ana.brain.show("ADR-7").tags) == ("two", ("a",))


def test_outside_files_with_one_name_are_kept_apart_and_each_can_be_updated(ana, tmp_path):
    files = [tmp_path / folder / "notes.md" for folder in "pq"]
    for file in files:
        file.parent.mkdir()
        file.write_text(f"# Notes\nfrom {file.parent.name}\n")
        assert ana.brain.import_files(file).added == 1
    files[1].write_text("# Notes\nrewritten\n")
    done = ana.brain.import_files(files)
    assert (done.added, done.updated, done.unchanged, done.removed) == (0, 1, 1, ())
    assert {e.source: e.text for e in ana.brain.list()} == {
        "notes.md": "from p",
        "notes.md (2)": "rewritten",
    }


def test_importing_does_not_undo_a_disable(ana):
    (ana.repo / "AGENTS.md").write_text("# Tools\nUse pnpm.\n")
    ana.brain.disable(ana.brain.list(scope="repo")[0].id, layer="x")
    ana.brain.import_files()
    assert ana.brain.effective("x").entries == ()
    assert ana.brain.search("pnpm", path="x").results == ()
    assert [entry.scope for entry in ana.brain.effective("y").entries] == ["team"]


def test_a_narrowed_team_entry_does_not_hide_a_wider_section(ana):
    (ana.repo / "AGENTS.md").write_text("# Tools\nUse pnpm.\n")
    ana.brain.add("Use pnpm.", files=["*.py"])
    assert [entry.scope for entry in ana.brain.effective("a.ts").entries] == ["repo"]


def test_importing_a_moved_folder_doubles_nothing(ana):
    (ana.repo / "x").mkdir()
    (ana.repo / "x" / "AGENTS.md").write_text("# Tools\nUse pnpm.\n")
    ana.brain.import_files()
    (ana.repo / "x").rename(ana.repo / "y")
    ana.brain.move_layer("x", "y")
    done = ana.brain.import_files()
    assert (done.added, done.removed) == (0, ())
    assert len(ana.brain.effective("y").entries) == 1


def test_only_text_that_has_left_the_file_is_reported_gone(ana):
    for sections in (["first", "second"], ["zero", "first", "second"], ["first", "second"]):
        (ana.repo / "AGENTS.md").write_text("".join(f"## Ex\n{text}\n" for text in sections))
        gone = [ana.brain.show(id_).text for id_ in ana.brain.import_files().removed]
        assert {*sections, *gone} == {entry.text for entry in ana.brain.list()}
        assert set(gone).isdisjoint(sections)
