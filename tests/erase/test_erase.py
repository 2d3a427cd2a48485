"""Erase: who may, what is left on disk, and what cannot bring the text back."""

import subprocess
import sys
from unittest import mock

import pytest

from memsync import MemsyncError
from memsync.log.admission import drop_erased
from memsync.log.store import Store
from tests.erase.secret import SLIP, WORD, traces_left
from tests.kit import git
from tests.log.forging import agree, texts
from tests.team.devices import files_holding, hand, meet, records, tend

WRITER = """
import itertools, select, sys, memsync
brain = memsync.open()
for number in itertools.count():
    brain.add(text := f"{sys.argv[1]} {number}")
    brain.search("vault")
    print(text, flush=True)
    if select.select([sys.stdin], [], [], 0.01)[0]:
        break
"""


def traces(person):
    """The secret's word, and a piece of each revision's ciphertext."""
    return [WORD.encode(), *(r.body[30:60] for r in records(person) if r.header.type == "revision")]


def test_nothing_is_left_in_any_store_or_the_relay_while_others_write(ana, ben, relay):
    entry = ana.brain.add(SLIP, title=WORD, tags=[WORD]).entry
    ana.brain.edit(entry.id, text=SLIP + "\n" + "padding " * 2000)
    needles, places = traces(ana), (ana.home, ben.home, relay.data)
    for each in (ana, ben):
        each.brain.sync()
        assert each.brain.search(WORD).results
    assert all(files_holding(needles, place) for place in places)
    assert files_holding(needles, ben.store / "text-team")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, name], cwd=p.repo, env=p.env, **pipes)
        for name, p in (("one", ana), ("two", ana), ("three", ben))
    ]
    try:
        acknowledged = [writer.stdout.readline() for writer in writers]
        assert ana.json("erase", entry.id[:8], "--yes")["erased"] == 2
        ben.run("sync")
        for writer in writers:
            writer.stdin.close()
            acknowledged += writer.stdout.readlines()
        assert [writer.wait(60) for writer in writers] == [0, 0, 0]
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()
            writer.stdout.close()
    assert files_holding(needles, *places, ana.repo, ben.repo) == []
    for each in (ana, ben, ana):
        each.brain.sync()
    assert texts(ana) == texts(ben) == sorted(map(str.strip, acknowledged))
    assert not ben.brain.search(WORD).results and ben.brain.status().unreadable == 0
    assert "failed" not in {check.status for check in ben.brain.doctor()}


def test_nothing_is_left_behind_the_end_of_a_large_value(tmp_path):
    store = Store(tmp_path / "store", create=True)
    for number in range(8):
        with store.write() as txn:
            for row in range(40):
                txn.table(b"secret").put(bytes([row]), WORD.encode() * 10)
        with store.write() as txn:  # gets a page of its own, in a buffer that held the secret
            txn.table(b"large").put(bytes([number]), bytes(2100))
    with store.write() as txn:
        txn.table(b"secret").clear()
    store.compact()
    assert files_holding([WORD.encode()], store.folder) == []
    with store.read() as txn:
        assert len(list(txn.table(b"large").items())) == 8


def test_a_private_entry_is_erased_without_a_word_to_the_team(founder):
    entry, before = founder.brain.add(SLIP, private=True).entry, records(founder)
    founder.brain.edit(entry.id, text="clean")
    founder.brain.add(SLIP + " too", private=True)
    founder.brain.erase(founder.brain.search("too").results[0].id)
    done = founder.brain.erase(entry.id, keep_current=True)
    assert not any("teammates" in place for place in done.survives)
    assert not traces_left(founder) and records(founder) == before
    assert founder.brain.reindex().unreadable == 0 and texts(founder) == ["clean"]
    assert "failed" not in {check.status for check in founder.brain.doctor()}


def test_it_asks_first_and_says_where_copies_may_survive(ana, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "host.git")
    ana.brain.add_remote("host", f"git+{tmp_path / 'host.git'}")
    (ana.repo / "notes.md").write_text(f"# Vault\n\n{SLIP}\n")
    ana.brain.import_files(["notes.md"])
    (entry,) = ana.brain.list()
    assert ana.error("erase", entry.id)["code"] == "unconfirmed" and ana.brain.list()
    said = ana.run("erase", entry.id, "--yes").stdout
    assert all(place in said for place in ("host.git", "notes.md", "bundles", "removed members"))


def test_a_member_erases_only_what_their_device_wrote(founder, recruit):
    ben = recruit(founder, "ben")
    shared, own = founder.brain.add("ana's").entry, ben.brain.add(SLIP).entry
    meet(founder, ben)
    with pytest.raises(MemsyncError, match="wrote no revision"):
        ben.brain.erase(shared.id, mine=True)
    ben.brain.edit(shared.id, text=SLIP + " too")
    meet(founder, ben)
    with pytest.raises(MemsyncError, match="only an admin") as raised:
        ben.brain.erase(shared.id)
    assert "--mine" in raised.value.hint
    assert ben.brain.erase(own.id).erased == ben.brain.erase(shared.id, mine=True).erased == 1
    meet(founder, ben)
    assert texts(founder) == texts(ben) == ["ana's"]
    assert files_holding([WORD.encode()], founder.store, ben.store) == []


def test_a_members_erase_of_anothers_record_has_no_effect_even_if_it_is_written(founder, recruit):
    founder.brain.add("stays")
    target, ben = records(founder)[-1], recruit(founder, "ben")
    with ben.project.writing() as views:
        ben.project.author(views.team).declare("erase", {"records": [target.id]})
    meet(founder, ben)
    assert texts(founder) == texts(ben) == ["stays"]


def test_erasing_ones_own_history_keeps_the_current_text_undisputed(founder, recruit):
    entry = founder.brain.add("first").entry
    ben = recruit(founder, "ben")
    for text in (SLIP, "clean"):
        ben.brain.edit(entry.id, text=text)
    ben.brain.erase(entry.id, mine=True, keep_current=True)
    meet(founder, ben)
    assert [version.text for version in founder.brain.history(entry.id)] == ["first", "clean"]
    assert not founder.brain.conflicts()


def test_an_edit_made_on_top_of_erased_text_is_hidden_and_then_erased(founder, recruit):
    entry = founder.brain.add(SLIP).entry
    ben = recruit(founder, "ben")
    ben.brain.edit(entry.id, text=SLIP + " still")
    needles = traces(ben)
    founder.brain.erase(entry.id)
    ben.brain.merge(founder.repo)
    assert texts(ben) == []
    meet(founder, ben)
    assert files_holding(needles, founder.store, ben.store) == []


def test_erased_text_can_be_added_again_on_purpose(founder, recruit):
    ben = recruit(founder, "ben")
    for each in (founder, ben):
        each.brain.erase(each.brain.add(f"{each.name} again").entry.id)
        assert each.brain.add(f"{each.name} again").action == "added"
    meet(founder, ben)
    assert texts(founder) == texts(ben) == ["ana again", "ben again"]


def imported(person, text):
    (person.repo / "notes.md").write_text(f"# Vault\n\n{text}\n")
    return person.brain.import_files(["notes.md"])


def test_importing_any_erased_version_of_a_file_does_not_bring_it_back(founder):
    for text in ("first", SLIP):
        imported(founder, text)
    founder.brain.erase(founder.brain.list()[0].id)
    assert [imported(founder, text).unchanged for text in (SLIP, "first")] == [1, 1]
    assert imported(founder, "clean").added == 1 and texts(founder) == ["clean"]


def test_a_file_is_imported_as_before_once_its_history_is_erased(founder):
    for text in (SLIP, "clean"):
        imported(founder, text)
    founder.brain.erase(founder.brain.list()[0].id, keep_current=True)
    assert [imported(founder, text).updated for text in ("clean", SLIP, "newer")] == [0, 0, 1]
    assert texts(founder) == ["newer"] and not founder.brain.conflicts()


def test_an_old_bundle_backup_or_clone_does_not_bring_it_back(founder, recruit, tmp_path):
    entry = founder.brain.add("first").entry
    founder.brain.edit(entry.id, text=SLIP)
    stale, needles = recruit(founder, "ben"), traces(founder)
    founder.brain.bundle(tmp_path / "old.bundle")
    founder.brain.export_jsonl(tmp_path / "old.jsonl")
    founder.brain.erase(entry.id)
    founder.brain.merge(tmp_path / "old.bundle")
    founder.brain.merge(stale.repo)
    founder.brain.import_files([tmp_path / "old.jsonl"])
    assert texts(founder, all=True) == [] and files_holding(needles, founder.store) == []
    meet(founder, stale)
    assert agree(founder, stale)


@pytest.mark.parametrize(
    "step", ["memsync.project.index_cleanup._clear_text_indexes", "memsync.log.store.Store.compact"]
)
def test_an_erase_that_was_cut_short_is_finished_by_the_next_command(founder, step):
    entry = founder.brain.add(SLIP).entry
    assert founder.brain.search(WORD).results
    needles = traces(founder)
    with mock.patch(step, side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        founder.brain.erase(entry.id)
    assert files_holding(needles, founder.store)
    assert founder.json("list") == []
    assert files_holding(needles, founder.store) == []


def cleaned(founder, recruit):
    """An entry whose secret Ana has edited out, and Ben, who has seen that."""
    entry = founder.brain.add(f"Deploy on Fridays.\n{SLIP}\nAsk Ana first.").entry
    founder.brain.edit(entry.id, text="Deploy on Fridays.\nAsk Ana first.")
    return entry.id, recruit(founder, "ben")


def add_line(person, entry, line="Tag the release."):
    person.brain.edit(entry, text=f"{person.brain.show(entry).text}\n{line}")


@pytest.mark.parametrize("role", ["admin", "member"])
def test_an_edit_of_the_kept_text_made_meanwhile_survives(founder, recruit, role):
    ana = recruit(founder, "amy", role)
    entry = ana.brain.add(f"Deploy on Fridays.\n{SLIP}").entry.id
    ana.brain.edit(entry, text="Deploy on Fridays.")
    meet(founder, ana)
    add_line(founder, entry)
    ana.brain.erase(entry, keep_current=True)
    add_line(ana, entry, "Never on Mondays.")
    meet(ana, founder)
    lines = {"Deploy on Fridays.", "Tag the release.", "Never on Mondays."}
    assert set(ana.brain.show(entry).text.split("\n")) == lines
    assert not ana.brain.conflicts() and agree(ana, founder) and not traces_left(ana, founder)


@pytest.mark.parametrize("admin_hears_first", [False, True])
@pytest.mark.parametrize("ben_saw", ["the secret", "a clean version that is not the last"])
def test_a_late_edit_of_an_erased_version_keeps_its_new_line(
    founder, recruit, ben_saw, admin_hears_first
):
    entry = founder.brain.add(f"Deploy on Fridays.\n{SLIP}\nAsk Ana first.").entry.id
    ben = recruit(founder, "ben")
    founder.brain.edit(entry, text="Deploy on Fridays.\nAsk Ana first.")
    if ben_saw != "the secret":
        meet(founder, ben)
    founder.brain.edit(entry, text="Deploy on Tuesdays.\nAsk Ana first.")
    add_line(ben, entry)
    founder.brain.erase(entry, keep_current=True)
    if admin_hears_first:
        hand(founder, records(ben))
        assert texts(founder) == ["Deploy on Tuesdays.\nAsk Ana first."]
        tend(founder)
    meet(founder, ben)
    assert texts(founder) == texts(ben) == ["Deploy on Tuesdays.\nAsk Ana first.\nTag the release."]
    assert not founder.brain.conflicts() and not traces_left(founder, ben)


def test_a_late_edit_of_the_secrets_own_line_is_kept_privately_without_it(founder, recruit):
    entry = founder.brain.add(f"Deploy on Fridays.\n{SLIP}").entry.id
    ben = recruit(founder, "ben")
    ben.brain.edit(entry, text=f"Deploy on Fridays.\n{SLIP}, except in staging")
    founder.brain.edit(entry, text="Deploy on Fridays.")
    founder.brain.erase(entry, keep_current=True)
    meet(founder, ben)
    assert texts(founder) == ["Deploy on Fridays."] and not traces_left(founder, ben)
    assert texts(ben, scope="private") == ["[erased], except in staging"]


def test_a_push_that_hears_of_an_erase_brings_the_kept_version_and_keeps_a_late_edit(ana, ben):
    entry = ana.brain.add(f"Deploy on Fridays.\n{SLIP}\nAsk Ana first.").entry.id
    ana.brain.push()
    ben.brain.pull()
    add_line(ben, entry)
    ana.brain.edit(entry, text="Deploy on Fridays.\nAsk Ana first.")
    ana.brain.erase(entry, keep_current=True)
    ben.brain.push()
    ana.brain.pull()
    assert texts(ana) == texts(ben) == ["Deploy on Fridays.\nAsk Ana first.\nTag the release."]


def test_a_late_edit_is_kept_privately_if_the_kept_version_is_days_late(founder, recruit):
    entry = founder.brain.add(f"Deploy on Fridays.\n{SLIP}").entry.id
    ben = recruit(founder, "ben")
    add_line(ben, entry, "Tag each release.")
    founder.brain.edit(entry, text="Deploy on Fridays.")
    founder.brain.erase(entry, keep_current=True)
    hand(ben, [record for record in records(founder) if record.header.membership])
    with mock.patch("memsync.brain.erased_revisions._MAX_WAIT", 0):
        tend(ben)
    meet(founder, ben)
    assert texts(ben, scope="private") == ["Tag each release."] and not traces_left(ben)


def test_a_late_copy_of_the_first_version_does_not_take_the_kept_one_with_it(founder, recruit):
    ben = recruit(founder, "ben")
    entry = founder.brain.add(SLIP).entry.id
    assert ben.brain.add(SLIP).entry.id == entry
    founder.brain.edit(entry, text="clean")
    founder.brain.erase(entry, keep_current=True)
    meet(founder, ben)
    assert texts(founder) == texts(ben) == ["clean"] and not traces_left(founder, ben)


def test_an_erase_of_the_whole_entry_wins_over_one_that_keeps_it(founder, recruit):
    entry = founder.brain.add("first").entry.id
    deputy = recruit(founder, "di", "admin")
    for text in ("second", SLIP):
        deputy.brain.edit(entry, text=text)
    deputy.brain.erase(entry, keep_current=True)
    founder.brain.erase(entry)
    meet(founder, deputy)
    assert texts(founder) == texts(deputy) == [] and not traces_left(founder, deputy)


@pytest.mark.parametrize("kept_by_ana", ["one line", "two lines"])
def test_what_one_admin_erases_leaves_the_version_that_another_keeps(founder, recruit, kept_by_ana):
    entry = founder.brain.add(f"Deploy on Fridays.\n{SLIP}\nPin 73519046.").entry.id
    di, ben = recruit(founder, "di", "admin"), recruit(founder, "ben")
    meet(founder, di, ben)
    anas = "Deploy on Fridays." + ("\nPin 73519046." if kept_by_ana == "two lines" else "")
    founder.brain.edit(entry, text=anas)
    di.brain.edit(entry, text=f"Deploy on Fridays.\n{SLIP}\nTag each release.")
    for admin in (founder, di):
        admin.brain.erase(entry, keep_current=True)
    meet(founder, di, ben)
    versions = {version.text for version in ben.brain.show(entry).versions}
    redacted = "\n[erased]." if kept_by_ana == "two lines" else ""
    assert versions == {
        f"Deploy on Fridays.{redacted}",
        "Deploy on Fridays.\n[erased]\nTag each release.",
    }
    assert agree(founder, di, ben) and not traces_left(founder, di, ben)


def test_a_backup_restores_the_edits_of_a_kept_version(founder, recruit, tmp_path):
    entry, ben = cleaned(founder, recruit)
    add_line(ben, entry)
    ben.brain.export_jsonl(tmp_path / "ben.jsonl")
    founder.brain.erase(entry, keep_current=True)
    founder.brain.import_files([tmp_path / "ben.jsonl"])
    assert texts(founder) == texts(ben) and not traces_left(founder)


def demoted(founder, person, role):
    meet(founder, person)
    founder.brain.remove_member(person.key.public.hex())
    person.join_from(founder, founder.brain.invite(role=role).invite)
    meet(founder, person)


def declare_erase(person, *gone):
    """As a program does that makes no checks, and says nothing of the revisions."""
    with person.project.writing() as views:
        person.project.author(views.team).declare("erase", {"records": [each.id for each in gone]})
        drop_erased(views.team.log)


@pytest.mark.parametrize(("role", "code"), [("reader", "forbidden"), ("member", "locked")])
def test_a_former_admin_cannot_erase_a_rule_that_they_locked(founder, recruit, role, code):
    ben = recruit(founder, "ben", "admin")
    entry = ben.brain.add("Review every change.", kind="rule", lock=True).entry
    written = records(ben)[-1]
    demoted(founder, ben, role)
    for flags in ((), ("--mine",), ("--keep-current",)):
        assert ben.error("erase", entry.id, "--yes", *flags)["code"] == code
    declare_erase(ben, written)
    meet(founder, ben)
    assert founder.brain.show(entry.id).locked and agree(founder, ben)


def test_a_reader_erases_private_entries_and_none_that_they_wrote_as_a_member(founder, recruit):
    ben = recruit(founder, "ben")
    entry, written = ben.brain.add("stays").entry, records(ben)[-1]
    demoted(founder, ben, "reader")
    with pytest.raises(MemsyncError, match="a reader cannot"):
        ben.brain.erase(entry.id)
    declare_erase(ben, written)
    ben.brain.erase(ben.brain.add(SLIP, private=True).entry.id)
    meet(founder, ben)
    assert texts(founder) == texts(ben) == ["stays"] and not traces_left(ben)


@pytest.mark.parametrize("how", ["after the lock", "meanwhile", "with no word of the parents"])
def test_a_members_erase_neither_unlocks_an_entry_nor_brings_back_old_text(founder, recruit, how):
    entry = founder.brain.add("oldest", kind="rule").entry.id
    ben = recruit(founder, "ben")
    ben.brain.edit(entry, text="ben's wording")
    written = records(ben)[-1]
    meet(founder, ben)
    founder.brain.edit(entry, lock=True)
    if how == "after the lock":
        meet(founder, ben)
        assert ben.error("erase", entry, "--yes", "--mine")["code"] == "locked"
    elif how == "meanwhile":
        ben.brain.erase(entry, mine=True)
    else:
        declare_erase(ben, written)
    meet(founder, ben)
    for shown in (founder.brain.show(entry), ben.brain.show(entry)):
        assert (shown.text, shown.locked, shown.disputed) == ("ben's wording", True, False)


def test_an_admin_does_not_unlock_an_entry_by_erasing_their_own_revisions(founder, recruit):
    ben = recruit(founder, "ben")
    entry = ben.brain.add("ben's wording", kind="rule").entry.id
    meet(founder, ben)
    founder.brain.edit(entry, lock=True)
    with pytest.raises(MemsyncError, match="is locked"):
        founder.brain.erase(entry, mine=True)


def test_erasing_ones_own_revisions_from_the_middle_leaves_no_conflict(founder, recruit):
    entry = founder.brain.add("first").entry.id
    ben = recruit(founder, "ben")
    for text in (SLIP, SLIP + " too"):
        ben.brain.edit(entry, text=text)
    meet(founder, ben)
    founder.brain.edit(entry, text="last")
    meet(founder, ben)
    assert ben.brain.erase(entry, mine=True).erased == 2
    meet(founder, ben)
    assert [version.text for version in founder.brain.history(entry)] == ["first", "last"]
    assert not founder.brain.conflicts() and not traces_left(founder, ben)


def test_an_erase_record_with_false_parents_harms_nothing(founder, recruit):
    entry, ben = cleaned(founder, recruit)
    ben.brain.edit(entry, text="last")
    ben.brain.edit(entry, text="very last")
    _, _, middle, last = (bytes.fromhex(version.rev) for version in ben.brain.history(entry))
    gone = records(ben)[-2]
    with ben.project.writing() as views:
        body = {"entry": entry, "parents": [[middle, last], [], 7, [b"short"]], "kept": 3}
        ben.project.author(views.team).declare("erase", {"records": [gone.id]}, body)
        drop_erased(views.team.log)
    meet(founder, ben)
    assert "very last" in {version.text for version in founder.brain.history(entry)}
    assert agree(founder, ben)


@pytest.mark.parametrize("is_pushed", [False, True])
def test_someone_removed_keeps_a_late_edit_though_they_cannot_read_the_erase(
    founder, recruit, is_pushed
):
    entry = founder.brain.add(f"Deploy on Fridays.\n{SLIP}").entry.id
    ben = recruit(founder, "ben")
    add_line(ben, entry, "Tag each release.")
    if not is_pushed:
        founder.brain.remove_member("ben")
    founder.brain.edit(entry, text="Deploy on Fridays.")
    founder.brain.erase(entry, keep_current=True)
    if is_pushed:
        founder.brain.merge(ben.repo)
        founder.brain.remove_member("ben")
    founder.brain.bundle(bundle := founder.repo / "team.bundle")
    ben.brain.merge(bundle)
    assert "Tag each release." in texts(ben, scope="private")
    assert not is_pushed or not traces_left(ben)
