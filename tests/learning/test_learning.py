import sys

import pytest

from memsync.context.credit import reason_class
from memsync.errors import MemsyncError
from memsync.learning import outcomes, trials
from memsync.learning.stats import learning_curve
from memsync.mcp.server import answer
from memsync.mcp.spec import TOOLS
from memsync.usage import ledger
from tests.context.shop import FILES
from tests.kit import git, write

MONEY, REFUND = "give the money back", "billing/refunds.py::refund_payment"


def judge(brain, task, verdict, times=5, budget=None, **about):
    for _ in range(times):
        brain.outcome(brain.context(task, budget=budget).id, verdict, **about)


def succeed_elsewhere(shop):
    shop.brain.add("Deploy on weekdays.")
    judge(shop.brain, "deploy weekdays", "pass", 1)


def names(packet):
    return {item.id or item.name for item in packet.items}


def refusal(call, *arguments, **more):
    with pytest.raises(MemsyncError) as caught:
        call(*arguments, **more)
    return caught.value.code


def test_a_second_outcome_replaces_the_first_until_the_packet_is_compiled_again(shop):
    id_ = shop.brain.context(MONEY).id
    assert shop.brain.outcome(id_[:5].upper(), "pass", model="Small").replaced is None
    again = shop.brain.outcome("last", "fail")
    assert (again.id, again.replaced, again.model) == (id_, "pass", "small")
    judge(shop.brain, MONEY, "fail", 3)
    shop.brain.reindex()
    trial = shop.brain.learn()
    assert (trial.outcomes, trial.version, trial.accepted) == (4, 0, ())


def test_an_item_that_keeps_failing_is_suppressed_until_a_rollback(shop):
    succeed_elsewhere(shop)
    note = shop.brain.add("Give money back by cheque.", private=True).entry.id
    plain, digest = shop.brain.context(MONEY), shop.brain.status().digest
    assert {note, "refund_payment"} <= names(plain) and "policy" not in plain.to_json()
    judge(shop.brain, MONEY, "rejected")
    assert shop.brain.learn(dry_run=True).accepted and shop.brain.context(MONEY) == plain
    assert shop.brain.learn().version == shop.brain.learn().version == 1
    steered = shop.brain.context(MONEY)
    assert not {note, "refund_payment"} & names(steered) and not steered.warnings
    assert f"policy 1: suppress {REFUND}" in shop.run("context", MONEY, "--explain").stdout
    assert "refund_payment" in names(shop.brain.context("fix `refund_payment`"))
    assert shop.json("learn", "rollback") == {"policy": None} and shop.brain.context(MONEY) == plain
    assert shop.brain.roll_back(1).active and shop.brain.context(MONEY) == steered
    assert refusal(shop.brain.roll_back, 2) == "not_found"
    assert shop.brain.status().digest == digest
    curve = learning_curve(shop.project)
    assert [point["outcomes"] for point in curve["points"]] == [1, 2, 3, 4, 5, 6]
    assert [policy.version for policy in curve["policies"]] == [1]
    shop.brain.edit(note, text="Give money back by transfer.")
    assert note in names(shop.brain.context(MONEY))


def test_rules_pins_and_the_teams_lessons_are_never_suppressed_even_if_pinned_later(shop):
    succeed_elsewhere(shop)
    rule = shop.brain.add("Give money back within a week.", kind="rule").entry.id
    lesson = shop.brain.add("Money goes back to the card.", kind="gotcha").entry.id
    later = shop.brain.add("Log the money that we give back.", private=True).entry.id
    judge(shop.brain, MONEY, "fail")
    suppressed = {each.subject.partition("@")[0] for each in shop.brain.learn().accepted}
    assert suppressed & {rule, lesson, later} == {later}
    shop.brain.edit(later, pin=True)
    assert {rule, lesson, later} <= names(shop.brain.context(MONEY))


def test_nothing_is_accepted_until_there_is_a_canary(shop):
    judge(shop.brain, MONEY, "fail")
    trial = shop.brain.learn()
    assert trial.refused and (trial.canaries, trial.accepted, trial.version) == (0, (), 0)
    assert "\tthere is no canary to try it on\n" in shop.run("learn").stdout
    succeed_elsewhere(shop)
    assert REFUND in {each.subject for each in shop.brain.learn().accepted}


def test_a_rule_that_would_lose_a_past_success_is_refused(shop):
    judge(shop.brain, "money back for a customer", "pass", 1)
    judge(shop.brain, MONEY, "fail")
    refused = {each.subject: each.canary for each in shop.brain.learn().refused}
    assert "money back for a customer" in refused[REFUND]
    assert "refund_payment" in names(shop.brain.context(MONEY))


def commit_a_refund_fix(shop):
    for subject in ("Start", "Give money back in the right country"):
        git(shop.repo, "add", "-A")
        git(shop.repo, "commit", "-qm", subject)
        write(shop.repo, {"billing/refunds.py": FILES["billing/refunds.py"].replace("NL", "BE")})


def test_a_rule_that_would_lose_a_commit_is_refused_and_names_it(shop):
    commit_a_refund_fix(shop)
    judge(shop.brain, MONEY, "fail")
    trial = shop.brain.learn()
    (refused,) = trial.refused
    assert refused.subject == REFUND and git(shop.repo, "rev-parse", "HEAD")[:8] in refused.canary
    assert trial.accepted and trial.score == trial.score_before == 1


def test_what_there_is_no_time_to_try_is_not_accepted(shop, monkeypatch):
    commit_a_refund_fix(shop)
    judge(shop.brain, MONEY, "fail")
    monkeypatch.setattr(trials, "MAX_SECONDS", -1)
    trial = shop.brain.learn()
    assert trial.untried and not trial.accepted


def test_a_folder_that_goes_with_failure_is_weighed_down_though_no_symbol_recurs(ana):
    words = [
        "apple",
        "brick",
        "cloud",
        "daisy",
        "eagle",
        "flute",
        "grape",
        "house",
        "igloo",
        "jelly",
        "koala",
        "lemon",
    ]
    for number, word in enumerate(words):
        path = f"{('old', 'new')[number % 2]}/m{number}.py"
        write(ana.repo, {path: f'def f{number}():\n    """About {word}."""\n'})
    for number, word in enumerate(words):
        judge(ana.brain, word, ("fail", "pass")[number % 2], 1)
    weights = {(each.type, each.subject): each.weight for each in ana.brain.learn().accepted}
    assert weights == {("folder", "old"): 0.5, ("folder", "new"): 2}
    assert {item.weight for item in ana.brain.context("apple").items} == {0.5}


def test_every_reason_in_a_packet_has_a_class(shop):
    shop.brain.add("Round half up.", kind="rule")
    shop.brain.add("Rates change.", kind="gotcha", layer="billing")
    asked = [(MONEY, "."), ("", "."), ("", "billing/tax.py"), ("billing/tax.py:10 `total`", ".")]
    items = [item for task, path in asked for item in shop.brain.context(task, path=path).items]
    classes = {reason_class(item.reason) for item in items}
    assert len(classes) >= 8 and "other" not in classes


def test_packets_are_bounded_expire_and_keep_no_credential(shop, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_PACKETS", 2)
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"
    first, second, _ = (shop.brain.context(f"money {n} {key}").id for n in range(3))
    assert refusal(shop.brain.outcome, first, "pass") == "unknown_packet"
    shop.brain.outcome(second, "pass")
    assert all(key.encode() not in file.read_bytes() for file in shop.store.glob("usage/*.mdb"))
    assert refusal(shop.brain.outcome, "last", "maybe") == "invalid"
    assert refusal(shop.brain.outcome, "last", "pass", tokens=-1) == "invalid"
    assert refusal(shop.brain.outcome, "", "pass") == "unknown_packet"
    later = outcomes.now() + 31 * 86_400_000
    monkeypatch.setattr(outcomes, "now", lambda: later)
    assert refusal(shop.brain.outcome, "last", "pass") == "unknown_packet"


def test_a_wrapped_command_keeps_its_output_and_status(shop):
    piped = shop.run("context", MONEY)
    id_ = piped.stderr.split()[1].rstrip(":")
    assert id_ not in piped.stdout
    assert shop.error("outcome", id_, "passed", status=2)["code"] == "usage"
    assert "cannot run" in shop.run("outcome", id_, "--", "no-such-program", status=1).stderr
    assert not shop.brain.stats().models
    script = "import sys; print(sys.argv[1:]); sys.exit(3)"
    done = shop.run("outcome", id_, "--", sys.executable, "-c", script, "$X", "--json", status=3)
    assert done.stdout == "['$X', '--json']\n" and "Recorded fail" in done.stderr
    assert shop.brain.stats().models[0].success_rate == 0


def test_an_assistant_reports_the_outcome_of_the_packet_that_it_got(shop):
    def call(name, **arguments):
        with shop.acting():
            return answer(TOOLS[name], arguments, shop.repo, "mcp:test")

    id_ = call("context", task=MONEY)[0].rpartition("context_id: ")[2]
    assert call("outcome", context_id=id_, verdict="pass") == (f"Recorded pass for {id_}.", False)
    assert call("outcome", context_id="zz", verdict="pass")[1]


def test_stats_name_a_best_model_and_a_budget_only_on_enough_outcomes(shop):
    judge(shop.brain, "fix refunds", "pass", 2, 1000, model="large", tokens=900)
    judge(shop.brain, "fix refunds", "fail", 2, 100, model="small")
    few = shop.brain.stats()
    assert [(m.kind, m.model, m.best) for m in few.models] == [
        ("fix", "large", False),
        ("fix", "small", False),
    ]
    assert few.budgets[0].budget is None
    judge(shop.brain, "fix refunds", "pass", 4, 1000, model="large")
    judge(shop.brain, "fix refunds", "fail", 4, 100, model="small")
    said = shop.run("stats").stdout
    assert "fix\tlarge\t6\t100%\t61% to 100%\t900\tclearly best" in said
    assert "budget for fix: 1,000" in said
