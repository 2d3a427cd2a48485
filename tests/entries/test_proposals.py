import pytest

from memsync import MemsyncError
from memsync.entries.proposals import propose_entry
from tests.kit import write

SECRET = "ghp_" + "k3Jd8sLq0ZxV7bNm2WcR5tYh9UeA1oPi4GfD"
JITTER = "Retry 429s with jitter"


def propose(person, text=JITTER, **more):
    return propose_entry(person.project, text, **{"kind": "gotcha", "via": "agent:hook"} | more)


def assistant(person):
    return person.assistant()


def refusal(call, *arguments, **more):
    with pytest.raises(MemsyncError) as caught:
        call(*arguments, **more)
    return caught.value.code


def level(*people):
    for person in (*people, *people):
        person.brain.sync()
    assert len({person.brain.status().digest for person in people}) == 1


def test_a_proposal_has_no_effect_until_it_is_approved(ana):
    brain, made = ana.brain, propose(ana, evidence=["you said so"], rule="correction")
    assert (made.status, made.scope) == ("proposed", "private")
    assert not (brain.search("jitter").results or brain.effective().entries or brain.list())
    assert "jitter" not in brain.context("jitter").text
    assert [(p.evidence, p.rule) for p in brain.proposals()] == [(("you said so",), "correction")]
    brain.edit(made.id, text=JITTER + ", twice")
    entry = brain.approve(made.id)
    assert (entry.scope, entry.via, entry.text) == ("team", "agent:hook", JITTER + ", twice")
    assert [hit.id for hit in brain.search("jitter").results] == [entry.id]
    assert not brain.proposals() and propose(ana) is None
    assert refusal(brain.approve, made.id) == refusal(brain.restore, made.id) == "not_proposed"


def test_what_is_known_or_was_dismissed_is_not_proposed_again(ana):
    ana.brain.add("Use pnpm")
    assert propose(ana, "Use pnpm") is None
    made = propose(ana, finding="retry", rule="r")
    assert propose(ana, "Other words", finding="retry") is None
    assert refusal(ana.brain.restore, made.id) == "proposed"
    gone = ana.brain.dismiss(made.id, incorrect=True)
    assert (gone.status, gone.verdict, gone.rule) == ("archived", "incorrect", "r")
    ana.brain.reindex()
    assert propose(ana, "Other words", finding="retry") is None
    assert ana.brain.restore(made.id).status == "proposed"
    assert [p.verdict for p in ana.brain.proposals()] == [None]


def test_a_credential_is_refused_in_the_text_and_in_the_evidence(ana):
    assert refusal(propose, ana, f"Log in with {SECRET}") == "secret"
    assert refusal(propose, ana, evidence=["x " * 490 + SECRET]) == "secret"
    assert refusal(assistant(ana).remember, f"Use {SECRET}", kind="rule") == "secret"
    assert not ana.brain.list(all=True)


def test_two_who_approve_one_finding_make_one_undisputed_entry(ana, ben):
    for person, sure, finding in ((ana, 0.5, "a"), (ben, 0.7, "b")):
        made = propose(person, evidence=[f"/home/{person.name}"], confidence=sure, finding=finding)
        person.brain.approve(made.id)
    level(ana, ben)
    assert [(e.text, e.disputed) for e in ben.brain.list()] == [(JITTER, False)]
    assert propose(ben, "Other words", finding="a") is None


def test_a_proposal_that_a_teammate_has_answered_leaves_the_list(ana, ben):
    propose(ben, "Jitter your retries", finding="retry")
    ana.brain.approve(propose(ana, finding="retry").id)
    level(ana, ben)
    assert not ben.brain.proposals()


def test_any_teammate_reviews_and_a_disagreement_shows(ana, ben):
    agreed, split = (assistant(ana).remember(t, kind="rule").entry.id for t in ("Tabs", "No ORM"))
    level(ana, ben)
    assert {p.via for p in ben.brain.proposals()} == {"mcp:test"}
    for person in (ana, ben):
        assert person.brain.approve(agreed).via == "mcp:test"
    ana.brain.approve(split)
    ben.brain.dismiss(split)
    level(ana, ben)
    assert [conflict.id for conflict in ana.brain.conflicts()] == [split]
    assert {c.summary.split(":")[0] for c in ana.brain.log()} == {
        "proposed",
        "approved",
        "dismissed",
    }


def test_an_assistant_writes_ordinary_entries_at_once(ana):
    helper = assistant(ana)
    added = helper.remember(JITTER, key="retry")
    assert (added.action, added.entry.via) == ("added", "mcp:test")
    assert helper.remember(JITTER, key="retry").action == "unchanged"
    assert helper.update(added.entry.id, text="Retry 503s", tags=["http"]).action == "updated"
    assert helper.update(added.entry.id, text="Retry 503s").action == "unchanged"


def test_what_always_loads_hides_or_removes_needs_a_person(ana):
    write(ana.repo, {"AGENTS.md": "# Style\nUse tabs.\n", "api/a.py": ""})
    brain, helper = ana.brain, assistant(ana)
    note, rule = brain.add("Use jest", key="runner").entry, brain.add("Be brief", kind="rule").entry
    pinned, locked = brain.add("Pinned", pin=True).entry, brain.add("Locked", lock=True).entry
    override = brain.add("Use vitest", key="runner", layer="web").entry
    off = brain.disable("runner", layer="old")
    before = brain.list()
    written = [
        helper.remember("Be kind", kind=" Preference"),
        helper.remember("Use jest", key="runner", pin=True),
        helper.remember("Use pytest", key="runner", layer="api"),
        helper.remember("Use mocha", key="runner", private=True),
        helper.remember("Be long", key=rule.id[:8]),
        helper.remember("Use spaces", key=brain.list(scope="repo")[0].id),
        helper.remember("Use ava", supersedes=note.id),
        helper.update(note.id, kind="rule"),
        helper.update(note.id, pin=True),
        helper.update(rule.id, kind="note"),
        *(helper.update(e.id, text="Other") for e in (rule, pinned, locked, override, off)),
        helper.retire(note.id),
    ]
    assert {each.action for each in written} == {"proposed"}
    assert helper.remember("Pinned", tags=["x"]).action == "unchanged"
    assert brain.list() == before and len(brain.proposals()) == len(written)
    assert refusal(helper.update, written[0].entry.id, text="Swapped") == "not_active"


def test_approving_edits_supersedes_and_archives_the_target(ana):
    brain, helper = ana.brain, assistant(ana)
    rule = brain.add("Be brief", kind="rule", key="tone", lock=True).entry
    edited = brain.approve(helper.update(rule.id, text="Be very brief").entry.id)
    assert (edited.id, edited.text, edited.locked) == (rule.id, "Be very brief", True)
    heir = brain.approve(helper.remember("Be clear", key="tone", supersedes=rule.id).entry.id)
    assert (heir.supersedes, brain.show(rule.id).status) == ((rule.id,), "superseded")
    assert brain.approve(helper.retire(heir.id, reason="Stale").entry.id).status == "archived"
    assert not brain.list() and not brain.proposals()
    assert brain.restore(heir.id).status == "active"


def test_approving_never_undoes_a_change_made_meanwhile(ana):
    brain, helper = ana.brain, assistant(ana)
    rule = brain.add("one\ntwo\nthree", kind="rule").entry.id
    apart, clashing = (helper.update(rule, text=t) for t in ("1\ntwo\nthree", "one\ntwo\nIII"))
    removals = helper.retire(rule), helper.remember("four", supersedes=rule)
    brain.edit(rule, text="one\ntwo\n3")
    assert brain.approve(apart.entry.id).text == "1\ntwo\n3"
    for each in (clashing, *removals):
        assert refusal(brain.approve, each.entry.id) == "changed_meanwhile"
    assert len(brain.proposals()) == 3 and [e.text for e in brain.list()] == ["1\ntwo\n3"]


def test_an_assistant_is_told_that_its_proposal_was_dismissed(ana):
    helper = assistant(ana)
    first, again = (helper.remember("Tabs", kind="rule") for _ in range(2))
    assert first == again
    ana.brain.dismiss(first.entry.id)
    assert refusal(helper.remember, "Tabs", kind="rule") == "dismissed"


def test_a_private_proposal_of_an_assistant_stays_private(ana):
    helper = assistant(ana)
    entry = ana.brain.approve(
        helper.remember("Call me Ana", kind="identity", private=True).entry.id
    )
    assert entry.scope == helper.update(entry.id, text="Call me A").entry.scope == "private"
    assert not ana.brain.log()


@pytest.mark.parametrize(("team", "own"), [("true", "false"), ("false", "true")])
def test_the_stricter_setting_makes_every_write_a_proposal(ana, team, own):
    note = ana.brain.add("Use jest").entry
    write(ana.repo, {"memsync.toml": f"assistant.review = {team}"})
    write(ana.home, {"config.toml": f"assistant.review = {own}"})
    helper = assistant(ana)
    assert helper.remember(JITTER).action == helper.update(note.id, text="x").action == "proposed"


def test_review_shows_what_would_change_and_takes_several_ids(ana):
    rule = ana.brain.add("Be brief", kind="rule").entry
    edit = assistant(ana).update(rule.id, text="Be \x1b[2Jlong").entry.id
    one, two = propose(ana, evidence=["said twice"]).id, propose(ana, "Wrong").id
    shown = ana.run("review").stdout
    assert "- Be brief\n  + Be \\x1b[2Jlong" in shown and "> said twice" in shown
    assert {p["target"] for p in ana.json("review")} == {rule.id, None}
    assert ana.error("review", "approve", one, "ffffffff")["code"] == "unknown_id"
    assert [e["status"] for e in ana.json("review", "approve", one, edit[:8])] == ["active"] * 2
    assert ana.json("review", "incorrect", two)[0]["verdict"] == "incorrect"
