"""Which entries wait for a branch, and what ends the wait."""

import pytest

from tests.hooks.calls import told
from tests.kit import git
from tests.standing.ledger import commit, replace, standing

WORK = {"src/billing.py": "def charge_twice(card):\n    return gateway.charge(card) * 2\n"}
WAITS = "Never use the old way of charging"


@pytest.fixture
def feature(shop):
    """Ana is on a branch with one commit."""
    git(shop.repo, "switch", "-qc", "feature")
    commit(shop.repo, WORK)
    return shop


def share(author, *others):
    for person in (author, *others):
        person.brain.sync()


def land(person, source, how):
    """Brings the source's branch into this person's main, after other work there."""
    commit(person.repo, {"README.txt": "Meanwhile\n"})
    git(person.repo, "fetch", "-q", source.repo, "feature")
    if how == "rebase":
        git(person.repo, "cherry-pick", "HEAD..FETCH_HEAD")
    else:
        git(person.repo, "merge", f"--{how}", "--no-edit", "FETCH_HEAD")
        commit(person.repo)


@pytest.mark.parametrize("how", ["no-ff", "squash", "rebase"])
@pytest.mark.parametrize("text", [WAITS, "charge_twice() is the only way to charge"])
def test_a_fact_about_a_branchs_work_waits_until_a_checkout_has_it(feature, mate, text, how):
    entry = feature.brain.add(text, kind="rule", branch=text == WAITS).entry
    assert entry.branch == "feature" and text in told(feature, "session-start")
    share(feature, mate)
    assert standing(mate, entry) == "elsewhere" == mate.brain.search("charge").results[0].standing
    assert text not in told(mate, "session-start") + mate.brain.context("charge").text
    mate.run("export", "--agents-md")
    assert not any(text in file.read_text() for file in mate.repo.glob("AGENTS.md"))
    land(mate, feature, how)
    said = told(mate, "session-start", "later")
    assert text in said and "feature" not in said
    share(mate, feature)
    commit(mate.repo, {"src/billing.py": ""})  # the evidence fades, and the entry was freed
    assert standing(mate, entry) != "elsewhere" and feature.brain.list()[0].author == "ana"
    git(feature.repo, "switch", "-q", "main")  # which is from before the merge
    assert standing(feature, entry) == "elsewhere"


def test_every_other_lesson_arrives_at_once_with_the_branchs_name(feature, mate):
    replace(feature.repo, "amount > 0", "amount > 1")
    texts = ["Staging sleeps at night", "post_entry() is slow", "charge_twice() calls `neighbour`"]
    entries = [feature.brain.add(text, kind="gotcha").entry for text in texts]
    share(feature, mate)
    said = told(mate, "session-start")
    assert all(text in said for text in texts) and said.count("from the branch feature") == 3
    assert [standing(mate, each) for each in entries] == [None, "current", "current"]


def test_a_value_or_a_package_name_that_the_branch_changed_waits_by_itself(shop, mate):
    commit(shop.repo, {"package.json": '{\n  "name": "@acme/old"\n}\n'})
    git(mate.repo, "pull", "-q", shop.repo, "main")
    git(shop.repo, "switch", "-qc", "feature")
    replace(shop.repo, "= 30", "= 5")
    replace(shop.repo, "@acme/old", "@acme/new", "package.json")
    texts = [
        "LEDGER_TIMEOUT is 5",
        "Import from @acme/new.",
        "Never use @acme/old",
        "Avoid the old package name",
    ]
    entries = [shop.brain.add(text).entry for text in texts]
    commit(shop.repo)
    share(shop, mate)
    assert [standing(mate, each) for each in entries] == ["elsewhere"] * 4
    land(mate, shop, "squash")
    assert "elsewhere" not in [standing(mate, each) for each in entries]


def test_a_name_that_is_part_of_an_older_one_is_neither_merged_nor_gone(shop, mate):
    git(shop.repo, "switch", "-qc", "feature")
    replace(shop.repo, "def neighbour", "def post_ent():\n    pass\n\n\ndef neighbour")
    entry = shop.brain.add("Always use post_ent()").entry
    share(shop, mate, shop)
    assert standing(mate, entry) == "elsewhere"


def test_a_correction_on_a_branch_does_not_ask_main_to_undo_it(shop, mate):
    entry = shop.brain.add("LEDGER_TIMEOUT is 30").entry
    git(shop.repo, "switch", "-qc", "feature")
    replace(shop.repo, "= 30", "= 5")
    shop.brain.edit(entry.id, text="LEDGER_TIMEOUT is 5")
    share(shop, mate)
    said = told(mate, "session-start")
    assert "`LEDGER_TIMEOUT = 30`" in said and "Elsewhere, go by the code" in said


def test_the_author_renews_the_evidence_after_review(feature, mate):
    entry = feature.brain.add(WAITS, branch=True).entry
    git(feature.repo, "rm", "-q", "src/billing.py")
    commit(
        feature.repo, {"src/charges.py": "def take_payment(card):\n    return bank.take(card)\n"}
    )
    share(feature, mate)
    assert standing(mate, entry) == "elsewhere"
    land(mate, feature, "squash")
    assert standing(mate, entry) is None


def test_work_that_was_merged_and_then_rewritten_still_frees_the_entry(feature, mate):
    entry = feature.brain.add(WAITS, branch=True).entry
    share(feature, mate)
    land(mate, feature, "squash")
    commit(mate.repo, {"src/billing.py": "OTHER = 'altogether'\n"})
    share(mate)
    assert standing(mate, entry) is None


def test_a_branch_that_only_deletes_is_recognised(shop, mate):
    git(shop.repo, "switch", "-qc", "feature")
    git(shop.repo, "rm", "-q", "src/other.py")
    commit(shop.repo)
    entry = shop.brain.add(WAITS, branch=True).entry
    share(shop, mate)
    assert standing(mate, entry) == "elsewhere"
    land(mate, shop, "squash")
    assert standing(mate, entry) is None


def test_an_override_that_waits_hides_nothing_until_then(feature, mate):
    feature.brain.add("Charge once", kind="rule", key="charging")
    feature.brain.add("Charge twice", kind="rule", key="charging", layer="src", branch=True)
    share(feature, mate)
    said = told(mate, "session-start", folder="src")
    assert "Charge once" in said and "Charge twice" not in said
    assert "Charge once" not in told(feature, "session-start", folder="src")


def test_an_abandoned_branchs_entry_is_offered_to_its_author_alone(feature, mate):
    entry = feature.brain.add(WAITS, branch=True).entry
    feature.brain.add("Staging sleeps at night")
    share(feature, mate)
    git(feature.repo, "switch", "-q", "main")
    assert feature.brain.prune(dry_run=True).findings == ()
    git(feature.repo, "branch", "-D", "feature")
    assert mate.brain.prune(dry_run=True).findings == ()
    assert [(flaw.id, flaw.type) for flaw in feature.brain.prune().findings] == [
        (entry.id, "abandoned")
    ]


def test_waiting_needs_a_branch_and_adding_it_again_on_main_ends_it(feature):
    entry = feature.brain.add(WAITS, branch=True).entry
    assert feature.error("add", "New", "--branch", "--supersedes", entry.id)["code"] == "invalid"
    git(feature.repo, "switch", "-q", "main")
    assert feature.error("add", "New", "--branch")["code"] == "invalid"
    assert feature.error("confirm", entry.id)["code"] == "invalid"
    assert feature.brain.add(WAITS).entry.id == entry.id and standing(feature, entry) is None


def test_the_first_release_cannot_read_an_entry_until_it_is_freed(
    feature, person, relay, first_release
):
    feature.brain.add_remote("origin", relay.url)
    old = person("cy")
    old.run("join", feature.brain.invite().invite, "--name", "cy", env=first_release)

    def seen():
        feature.brain.sync()
        old.run("sync", env=first_release)
        return {entry["text"] for entry in old.json("list", env=first_release)}

    feature.brain.add(WAITS, branch=True)
    cited = feature.brain.add("post_entry() is slow", forbid=["sleep"]).entry
    feature.brain.confirm(cited.id)
    assert seen() == {cited.text} and old.json("status", env=first_release)["unreadable"] == 1
    old.run("edit", cited.id, "--tag", "slow", env=first_release)
    git(feature.repo, "switch", "-q", "main")
    git(feature.repo, "merge", "-q", "feature")
    assert seen() == seen() == {WAITS, cited.text}
    kept = feature.brain.show(cited.id)
    assert (kept.tags, kept.forbid, kept.standing, kept.disputed) == (
        ("slow",),
        ("sleep",),
        "current",
        False,
    )
