"""Importing again finds each entry by what it says, and follows a file that was changed back."""

import json

import pytest

from tests.hooks.calls import told
from tests.kit import git, write

KAFKA, REDIS, DNS = "Kafka keeps offsets a week.", "Redis evicts under load.", "DNS is cached."


def notes(*texts, heading="Note"):
    return "".join(f"# {heading}\n\n{text}\n\n" for text in texts)


def take(who, text, name="AGENTS.md"):
    write(who.repo, {name: text})
    done = who.brain.import_files(name)
    assert not done.skipped
    return done


def by_text(who):
    return {entry.text: entry for entry in who.brain.list(all=True)}


def commit(who, text=None, name="AGENTS.md"):
    write(who.repo, {} if text is None else {name: text})
    git(who.repo, "add", "-A")
    git(who.repo, "commit", "-qm", "Change it")


def meet(ana, ben):
    for who in (ana, ben, ana):
        who.brain.sync()


@pytest.mark.parametrize(
    "later",
    [
        notes(DNS, KAFKA, REDIS),
        notes(REDIS, DNS, KAFKA),
        notes(DNS, REDIS),
        notes(REDIS, DNS),
        notes(DNS, KAFKA, REDIS, heading="Tip"),
    ],
)
def test_sections_keep_their_entries_when_others_come_and_go(ana, later):
    take(ana, notes(KAFKA, REDIS))
    before = by_text(ana)
    ana.brain.archive(before[KAFKA].id)
    ana.brain.edit(before[REDIS].id, tags=["cache"])
    assert take(ana, later).added == 1
    assert take(ana, later).unchanged == later.count("#")
    now = by_text(ana)
    assert {text: (each.status, each.tags) for text, each in now.items()} == {
        KAFKA: ("archived", ()),
        REDIS: ("active", ("cache",)),
        DNS: ("active", ()),
    }
    assert all(now[text].id == before[text].id for text in before) and not ana.brain.conflicts()


def test_a_section_that_is_edited_as_another_is_inserted_keeps_its_entry(ana):
    take(ana, notes(KAFKA, REDIS))
    kafka = by_text(ana)[KAFKA].id
    take(ana, notes(DNS, KAFKA.replace("week", "day"), REDIS))
    assert ana.brain.show(kafka).text == "Kafka keeps offsets a day." and len(by_text(ana)) == 3


def test_an_erased_section_stays_away_when_its_place_changes(ana):
    take(ana, notes(KAFKA, REDIS))
    ana.brain.erase(by_text(ana)[KAFKA].id)
    take(ana, notes(DNS, KAFKA, REDIS))
    assert set(by_text(ana)) == {DNS, REDIS}


def test_a_renamed_decision_record_keeps_its_entry(ana):
    record = "# Use Postgres\n\nIt has transactions.\n"
    take(ana, record, "docs/adr/1-db.md")
    (entry,) = ana.brain.list()
    (ana.repo / "docs/adr/1-db.md").unlink()
    take(ana, record, "docs/adr/0001-postgres.md")
    take(ana, record + "And JSON.\n", "docs/adr/0001-postgres.md")
    assert [(each.id, each.text[-9:]) for each in ana.brain.list()] == [(entry.id, "And JSON.")]


def test_teammates_and_the_first_release_make_the_same_entries(ana, ben, person, first_release):
    old = person("cy")
    old.run("join", ana.brain.invite().invite, "--name", "cy", env=first_release)
    write(old.repo, {"AGENTS.md": notes(KAFKA, REDIS)})
    for words in (["import"], ["sync"]):
        old.run(*words, env=first_release)
    take(ana, notes(KAFKA, REDIS))
    meet(ana, ben)
    ids = {text: each.id for text, each in by_text(ben).items()}
    for who in (ana, ben):
        take(who, notes(DNS, KAFKA, REDIS))
    meet(ana, ben)
    assert by_text(ana) == by_text(ben) and len(ana.brain.list()) == 3
    assert all(by_text(ana)[text].id == ids[text] for text in ids) and not ana.brain.conflicts()


FILES = {
    "AGENTS.md": "# Timeout\n\n{}\n".format,
    "docs/adr/1-timeout.md": "# Timeout\n\n{}\n".format,
    "rows.jsonl": lambda text: json.dumps({"id": "timeout", "text": text}),
    ".memex/archive/a.json": lambda text: json.dumps({"id": "a", "content": text}),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_changed_back_changes_its_entry_back(ana, name):
    for text in ("30 s", "5 s", "30 s", "5 s", "5 s", "30 s"):
        take(ana, FILES[name](text), name)
        assert [entry.text for entry in ana.brain.list()] == [text]


def test_a_teammate_who_only_pulled_the_commits_imports_the_change_back(ana, ben):
    for text in ("30 s", "5 s"):
        commit(ana, notes(text))
        take(ana, notes(text))
    commit(ana, notes("30 s"))
    meet(ana, ben)
    git(ben.repo, "pull", "-q", ana.repo, "main")
    for back, text in (("~2", "5 s"), ("", "30 s"), ("~1", "30 s")):
        git(ben.repo, "checkout", "-q", "main" + back)
        ben.brain.import_files()
        assert list(by_text(ben)) == [text]


@pytest.mark.parametrize("imports_first", [True, False])
def test_switching_to_an_older_branch_reverts_nothing(ana, imports_first):
    commit(ana, notes("30 s"))
    ana.brain.import_files()
    if imports_first:
        take(ana, notes("5 s"))
    git(ana.repo, "checkout", "-qb", "faster")
    commit(ana, notes("5 s"))
    ana.brain.import_files()
    git(ana.repo, "checkout", "-q", "main")
    assert ana.brain.import_files().unchanged == 1 and list(by_text(ana)) == ["5 s"]


@pytest.mark.parametrize("name", ["wiki", "backup.jsonl"])
def test_an_export_that_is_edited_and_edited_back_changes_its_entry_back(ana, name):
    entry = ana.brain.add("30 s", title="Timeout").entry
    (ana.brain.export_wiki if name == "wiki" else ana.brain.export_jsonl)(name)
    file = ana.repo / ("wiki/notes/Timeout.md" if name == "wiki" else name)
    exported = file.read_text()
    for text in ("5 s", "30 s", "7 s", "5 s", "5 s"):
        file.write_text(exported.replace("30 s", text, 1))
        ana.brain.import_files(name)
        assert (ana.brain.show(entry.id).text, ana.brain.conflicts()) == (text, [])


def test_rows_with_no_id_do_not_bring_back_what_was_archived_edited_or_erased(ana):
    rows = "\n".join(json.dumps({"text": text}) for text in (KAFKA, REDIS, DNS))
    take(ana, rows, "rows.jsonl")
    entries = by_text(ana)
    ana.brain.archive(entries[KAFKA].id)
    ana.brain.edit(entries[REDIS].id, text="Corrected")
    ana.brain.erase(entries[DNS].id)
    assert take(ana, rows, "rows.jsonl").unchanged == 3
    assert [entry.text for entry in ana.brain.list()] == ["Corrected"]


def in_place(who, text):
    return next(each.id for each in who.brain.list(scope="repo") if each.text == text)


@pytest.mark.parametrize(
    ("later", "left"),
    [
        (notes(DNS, KAFKA, REDIS), {DNS, REDIS}),
        (notes(REDIS), {REDIS}),
        (notes(DNS, KAFKA.replace("week", "day"), REDIS), {DNS, REDIS}),
        (notes("Offsets last.", REDIS), {REDIS}),
        (notes(KAFKA, REDIS, heading="Tip"), {REDIS}),
    ],
)
def test_a_disable_stays_with_its_section(ana, later, left):
    write(ana.repo, {"AGENTS.md": notes(KAFKA, REDIS)})
    ana.brain.disable(in_place(ana, KAFKA))
    write(ana.repo, {"AGENTS.md": later})
    assert {entry.text for entry in ana.brain.effective().entries} == left
    assert {hit.text for hit in ana.brain.search("note tip", path=".").results} == left
    for said in (told(ana, "session-start", editor="gemini"), ana.brain.context().text):
        assert all(text in said for text in left) and "ffsets" not in said
    assert bool(ana.brain.audit()) == (later == notes(REDIS))


def test_a_section_that_has_taken_an_overridden_ones_place_can_be_disabled_too(ana):
    write(ana.repo, {"AGENTS.md": notes(KAFKA, REDIS)})
    ana.brain.add("Kafka keeps nothing.", key=in_place(ana, KAFKA))
    write(ana.repo, {"AGENTS.md": notes(DNS, KAFKA, REDIS)})
    assert ana.brain.disable(in_place(ana, DNS)) == ana.brain.disable(in_place(ana, DNS))
    shown = {entry.text for entry in ana.brain.effective().entries}
    assert shown == {"Kafka keeps nothing.", REDIS} and not ana.brain.conflicts()


def test_a_disabled_section_stays_disabled_once_it_is_imported_and_its_place_changes(ana):
    write(ana.repo, {"AGENTS.md": notes(KAFKA, REDIS)})
    ana.brain.disable(in_place(ana, KAFKA))
    for text in (notes(KAFKA, REDIS), notes(REDIS, KAFKA)):
        take(ana, text)
        assert [entry.text for entry in ana.brain.effective().entries] == [REDIS]


def test_adding_a_resource_again_keeps_the_teams_edits_to_it(ana):
    def add(*lines):
        write(ana.repo, {"spec.txt": "\n\n".join(lines)})
        return ana.brain.add(ana.repo / "spec.txt", kind="resource")

    entry = add("30 s", KAFKA, REDIS).entry
    ana.brain.edit(entry.id, text=entry.text.replace(REDIS, DNS))
    assert add("30 s", KAFKA, REDIS).action == "unchanged"
    for first in ("5 s", "30 s"):
        merged = add(first, KAFKA, REDIS).entry
        assert (merged.text.split("\n\n"), merged.disputed) == ([first, KAFKA, DNS], False)
    assert add("30 s", KAFKA, "Redis is gone.").entry.disputed


def test_two_people_who_date_the_same_words_differently_record_two_events(ana, ben):
    for who, day in ((ana, 12), (ben, 19), (ben, 12)):
        who.brain.add("Failover", kind="episode", date=f"2020-01-{day}T09:00Z")
    meet(ana, ben)
    assert [entry.created[8:10] for entry in ana.brain.list()] == ["12", "19"]
