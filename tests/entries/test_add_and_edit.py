"""Secrets, locks, roles, keys and superseding."""

import json

import pytest

from memsync import MemsyncError

TOKEN = "ghp_" + "pKvURIxJVi2CgRXROhM6pJUrTVRZKXLQQtqJ"


def refused(action, *arguments, **options):
    with pytest.raises(MemsyncError) as caught:
        action(*arguments, **options)
    assert TOKEN[4:] not in repr(caught.value.args)
    return caught.value.code


def meet(*people):
    for who in (*people, *people[:-1]):
        who.brain.sync()
    assert len({who.brain.status().digest for who in people}) == 1


@pytest.mark.parametrize("field", ["text", "title", "key", "tags", "files", "layer"])
def test_a_credential_is_refused_in_any_field_unless_allowed(ana, field):
    brain, given = ana.brain, {"text": "x", field: TOKEN}
    id_ = brain.add("clean").entry.id
    assert refused(brain.add, **given) == refused(brain.add, **given, private=True) == "secret"
    assert refused(brain.edit, id_, **given) == "secret"
    assert len(brain.log()) == 1
    assert TOKEN in repr(brain.edit(id_, **given, allow_secret=True))
    assert brain.edit(id_, kind="rule").kind == "rule"  # a false alarm is raised only once


def test_revert_does_not_bring_a_credential_back_unasked(ana):
    id_ = ana.brain.add(TOKEN, allow_secret=True).entry.id
    ana.brain.edit(id_, text="see the vault")
    first = ana.brain.history(id_)[0].rev
    assert refused(ana.brain.revert, id_, first) == "secret"
    assert ana.brain.revert(id_, first, allow_secret=True).text == TOKEN


def test_resolve_refuses_a_credential_and_leaves_the_conflict_whole(ana, ben):
    id_ = ana.brain.add("a", key="k").entry.id
    ben.brain.add("b", key="k")
    meet(ana, ben)
    assert refused(ana.brain.resolve, id_, text=TOKEN) == "secret"
    assert len(ana.brain.list()) == 2
    assert ana.brain.resolve(id_, text=TOKEN, allow_secret=True).text == TOKEN


def test_an_import_skips_only_what_holds_a_credential(ana):
    (ana.repo / "AGENTS.md").write_text(f"# A\n\nfine\n\n# B\n\nuse {TOKEN}\n")
    rows = [{"text": "ok"}, {"text": TOKEN}, {"id": "a", "text": "x", "title": TOKEN}]
    rows.append({"text": "y", "source": f"https://{TOKEN}@example.com"})
    (ana.repo / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = ana.brain.import_files(["AGENTS.md", "rows.jsonl"])
    assert (done.added, len(done.skipped)) == (2, 4)
    assert all("GitHub token" in each.reason for each in done.skipped)
    assert TOKEN[4:] not in repr((done, ana.brain.list(all=True)))
    assert ana.brain.import_files(["AGENTS.md", "rows.jsonl"], allow_secret=True).added == 4


@pytest.mark.parametrize("places", [1, -1])
def test_a_credential_typed_into_a_backup_is_refused(ana, person, places):
    ana.brain.add("PLACE")
    ana.brain.export_jsonl("b.jsonl")
    file = ana.repo / "b.jsonl"
    file.write_text(file.read_text().replace("PLACE", TOKEN, places))
    fresh = person("cy").init().brain
    assert "GitHub token" in fresh.import_files(file).skipped[0].reason
    assert TOKEN not in repr(fresh.list(all=True))


def test_only_an_admin_sets_or_changes_a_locked_entry(ana, ben):
    locked = ana.brain.add("Cents only", key="money", layer="pay", lock=True).entry.id
    free = ana.brain.add("free").entry.id
    meet(ana, ben)
    brain = ben.brain
    assert {
        refused(brain.add, "x", lock=True),
        refused(brain.edit, free, lock=True),
        refused(brain.edit, locked, text="Floats"),
        refused(brain.edit, locked, lock=False),
        refused(brain.archive, locked),
        refused(brain.disable, "money", layer="pay"),
        refused(brain.add, "Floats", supersedes=locked),
        refused(brain.add, "Cents only", key="money", layer="pay", tags=["x"]),
        refused(brain.move_layer, "pay", "billing"),
    } == {"locked"}
    assert not ana.brain.edit(locked, lock=False).locked


def test_a_lock_forbids_overriding_and_disabling_below_but_not_extending(ana):
    brain = ana.brain
    early = brain.add("Floats", key="money", layer="old").entry
    lock = brain.add("Cents only", key="money", lock=True).entry
    assert {
        refused(brain.add, "x", key="money", layer="api"),
        refused(brain.add, "x", key=lock.id[:8], layer="api"),
        refused(brain.add, "x", key="money", private=True),
        refused(brain.disable, "money", layer="api"),
        refused(brain.disable, lock.id, layer="api", private=True),
    } == {"locked"}
    more = brain.add("Round half up", key="money", layer="api", extend=True).entry
    assert brain.effective("api").entries == (lock, more)
    [hidden] = brain.effective("old").hidden
    assert (hidden.entry, hidden.reason, hidden.by) == (early, "locked", lock.id)


def test_a_reader_writes_only_private_entries(ana, ben, person):
    id_ = ana.brain.add("shared").entry.id
    cy = person("cy").join(ana.brain.invite(role="reader").invite)
    (cy.repo / "AGENTS.md").write_text("x")
    codes = {
        refused(cy.brain.add, "x"),
        refused(cy.brain.edit, id_, text="x"),
        refused(cy.brain.archive, id_),
        refused(cy.brain.import_files),
    }
    assert len(codes) == 1
    assert cy.brain.add("mine", private=True).entry.scope == "private"
    meet(cy, ana)
    assert [entry.text for entry in ana.brain.list()] == ["shared"]


def test_a_key_is_taken_in_its_layer_and_scope_until_superseded(ana):
    brain = ana.brain
    old = brain.add("jest", key="runner").entry.id
    other = brain.add("other").entry.id
    assert refused(brain.add, "vitest", key="runner") == "key_taken"
    assert refused(brain.edit, other, key="runner") == "key_taken"
    assert brain.add("mine", key="runner", private=True).action == "added"
    new = brain.add("vitest", key="runner", supersedes=old[:8]).entry
    assert (new.supersedes, brain.show(old).status) == ((old,), "superseded")
    assert brain.add("vitest", key="runner", supersedes=old).action == "unchanged"
    assert refused(brain.restore, old) == "key_taken"
    assert refused(brain.add, "mocha", supersedes=old) == "invalid"
    assert refused(brain.add, "mocha", supersedes=new.id, private=True) == "invalid"


@pytest.mark.parametrize("claim", ["key", "supersedes"])
def test_two_claims_to_one_place_are_a_conflict_that_resolve_settles(ana, ben, claim):
    old = ana.brain.add("jest").entry.id
    meet(ana, ben)
    anas, bens = (
        who.brain.add(who.name, **{claim: old + "x" * (claim == "key")}).entry.id
        for who in (ana, ben)
    )
    meet(ana, ben)
    [conflict] = ana.brain.conflicts()
    assert {entry.id for entry in ana.brain.effective().entries if entry.disputed} == {anas, bens}
    assert refused(ana.brain.edit, anas, text="x") == "disputed"
    wanted = next(version.rev for version in conflict.versions if version.author == "ben")
    assert ana.brain.resolve(anas, take=wanted).id == bens
    meet(ana, ben)
    assert (ben.brain.conflicts(), ben.brain.show(anas).status) == ([], "archived")


def test_resolve_keeps_what_merged_cleanly(ana, ben):
    id_ = ana.brain.add("wait 10\n\nship").entry.id
    meet(ana, ben)
    ana.brain.edit(id_, text="wait 30\n\nship\ntell support", tags=["ops"])
    ben.brain.edit(id_, text="wait 5\n\nship")
    meet(ana, ben)
    bens = next(each.rev for each in ben.brain.show(id_).versions if each.author == "ben")
    entry = ben.brain.resolve(id_, take=bens)
    assert (entry.text, entry.tags) == ("wait 5\n\nship\ntell support", ("ops",))


def test_two_people_who_add_one_thing_make_one_entry_and_an_archived_one_is_added_anew(ana, ben):
    [id_] = {who.brain.add("Use pnpm", tags=[who.name]).entry.id for who in (ana, ben)}
    meet(ana, ben)
    assert [(e.tags, e.disputed) for e in ana.brain.list()] == [(("ana", "ben"), False)]
    ana.brain.archive(id_)
    again = ana.brain.add("Use pnpm")
    assert again.action == "added" and again.entry.id != id_


def test_archiving_or_superseding_cannot_settle_a_conflict(ana, ben):
    id_ = ana.brain.add("wait 10").entry.id
    ana.brain.sync(), ben.brain.sync()
    ana.brain.edit(id_, text="wait 30"), ben.brain.edit(id_, text="wait 5")
    ana.brain.sync(), ben.brain.sync()
    for change in (lambda: ben.brain.archive(id_), lambda: ben.brain.add("x", supersedes=id_)):
        with pytest.raises(MemsyncError, match="is disputed"):
            change()
    assert len(ben.brain.conflicts()) == 1
