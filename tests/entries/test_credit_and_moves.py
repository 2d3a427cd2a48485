"""Who an entry is credited to, and keys on the two sides of a moved layer."""

import pytest

from memsync import MemsyncError
from tests.kit import write


def meet(*people):
    for who in (*people, *people[:-1]):
        who.brain.sync()


def shown(who):
    """The entries, which must be the same when the view is built again from the records."""
    entries = {entry.id: entry for entry in who.brain.list(all=True)}
    who.brain.reindex()
    assert {entry.id: entry for entry in who.brain.list(all=True)} == entries
    return entries


def rename(who, old="api", new="server"):
    (who.repo / old).rename(who.repo / new)
    return who.brain.move_layer(old, new)


@pytest.fixture
def lesson(ana, ben):
    """An entry of Ana's in the folder `api`, which both have."""
    for who in (ana, ben):
        write(who.repo, {"api/a.py": ""})
    entry = ana.brain.add("One\n\nTwo\n\nThree", layer="api", files=["api/*.py"]).entry
    meet(ana, ben)
    return entry


def test_only_a_change_of_wording_takes_the_credit(ana, ben, lesson):
    (moved,) = rename(ben)
    assert (moved.layer, moved.author) == ("server", "ana")
    ben.brain.edit(lesson.id, tags=["x"], pin=True, confidence=0.5, files=[])
    assert ben.brain.add(lesson.text, layer="server", tags=["y"]).entry.author == "ana"
    assert ben.brain.archive(lesson.id).author == "ben"
    assert ben.brain.restore(lesson.id).author == "ana"
    meet(ana, ben)
    assert shown(ana) == shown(ben) and shown(ana)[lesson.id].author == "ana"
    assert [version.author for version in ana.brain.history(lesson.id)] == ["ana", *["ben"] * 5]
    assert ben.brain.edit(lesson.id, text="Four").author == "ben"


def test_a_move_that_merges_with_an_edit_or_follows_a_merge_takes_no_credit(
    ana, ben, lesson, person
):
    cy = person("cy").join(ana.brain.invite().invite)
    write(cy.repo, {"api/a.py": ""})
    ana.brain.edit(lesson.id, text="Uno\n\nTwo\n\nThree")
    ben.brain.edit(lesson.id, text="One\n\nTwo\n\nTres")
    rename(cy)
    meet(cy, ben, ana)
    assert shown(ana) == shown(ben) == shown(cy) and shown(cy)[lesson.id].author == "ben"
    assert rename(cy, "server", "backend")[0].author == "ben"


def test_taking_one_side_of_a_conflict_credits_that_side(ana, ben, lesson):
    for who in (ana, ben):
        who.brain.edit(lesson.id, text=who.name)
    meet(ana, ben)
    (his,) = (each for each in ana.brain.show(lesson.id).versions if each.author == "ben")
    assert ana.brain.resolve(lesson.id, take=his.rev).author == "ben"


def test_revert_keeps_an_entry_in_its_renamed_folder(ana, lesson):
    ana.brain.edit(lesson.id, text="Other")
    rename(ana)
    back = ana.brain.revert(lesson.id, ana.brain.history(lesson.id)[0].rev)
    assert (back.text, back.layer, back.files) == (lesson.text, "server", ("server/*.py",))


@pytest.mark.parametrize("order", ["add, move", "move, add", "move, sync, add"])
@pytest.mark.parametrize("winner", ["ana", "ben"])
def test_one_key_on_both_sides_of_a_move_is_a_conflict(ana, ben, lesson, order, winner):
    for step in order.split(", "):
        if step == "add":
            layer = "api" if (ana.repo / "api").exists() else "server"
            ana.brain.add("Use pytest", kind="rule", key="runner", layer=layer)
        elif step == "move":
            rename(ana)
        else:
            meet(ana, ben)
    ben.brain.add("Use nose", kind="rule", key="runner", layer="api")
    meet(ana, ben)
    assert shown(ana) == shown(ben) and ana.brain.conflicts() == ben.brain.conflicts()
    (conflict,) = ana.brain.conflicts()
    for who, folder in ((ana, "server"), (ben, "api")):
        rules = [each for each in who.brain.effective(folder).entries if each.key]
        assert rules and all(each.disputed for each in rules)
    (chosen,) = (each for each in conflict.versions if each.author == winner)
    ana.brain.resolve(conflict.id, take=chosen.rev)
    meet(ana, ben)
    rules = [each for each in ana.brain.effective("server").entries if each.key]
    assert [(each.text, each.disputed) for each in rules] == [(chosen.text, False)]
    assert len(ben.brain.list(kind="rule")) == 1


def test_a_key_that_the_new_folder_has_is_refused_on_a_branch_with_the_old(ana, ben, lesson):
    rename(ana)
    ana.brain.add("Use pytest", key="runner", layer="server")
    meet(ana, ben)
    with pytest.raises(MemsyncError, match="the layer server already has"):
        ben.brain.add("Use nose", key="runner", layer="api")


def test_a_new_folder_with_the_old_name_may_have_the_same_keys(ana):
    write(ana.repo, {"api/a.py": "", "next/a.py": ""})
    for folder in ("api", "next"):
        ana.brain.add(f"Test {folder}", key="runner", layer=folder)
    rename(ana, "api", "legacy")
    rename(ana, "next", "api")
    for folder in ("legacy", "api"):
        ana.brain.add(f"Lint {folder}", key="linter", layer=folder)
    assert ana.brain.conflicts() == [] and len(rename(ana, "api", "server")) == 2
    assert ana.brain.conflicts() == []


def test_the_first_release_reads_moves_and_its_own_moves_keep_their_authors(
    ana, person, relay, first_release
):
    ana.brain.add_remote("origin", relay.url)
    old = person("ben")
    for who in (ana, old):
        write(who.repo, {"api/a.py": ""})
    lesson = ana.brain.add("Use pytest", key="runner", layer="api").entry
    old.run("join", ana.brain.invite().invite, "--name", "ben", env=first_release)
    old.run("layers", "move", "api", "server", env=first_release)
    old.run("sync", env=first_release)
    ana.brain.sync()
    assert (ana.brain.show(lesson.id).layer, ana.brain.show(lesson.id).author) == ("server", "ana")
    write(ana.repo, {"server/a.py": ""})
    ana.brain.add("Use nose", key="runner", layer="api")
    ana.brain.sync()
    old.run("sync", env=first_release)
    assert old.json("status", env=first_release)["digest"] == ana.brain.status().digest
