"""What reaches the model in the real assistants. Each run of a program serves several tests."""

import re
import time

import pytest

from tests.kit import git
from tests.real_assistants.checkout import SUMMARY, Checkout
from tests.real_assistants.programs import PROGRAMS

RULE = "Amounts of money are whole cents"
INSTRUCTION = "Sort imports alphabetically"
AT_PROMPT = "Stripe webhooks arrive twice, so deduplicate them"
AT_READ = "Tokens minted here outlive their tenant"
AT_SHELL_READ = "Workers drop anything above one megabyte"
AT_FAILURE = "ELOCKSTALE from migrate.sh means that an earlier run crashed"
AT_SUBAGENT_READ = "Thumbnails lose their colour profile"
SEARCHED = "Quokka staging reboots nightly"
ADDED = "The ledger closes at midnight in Lisbon"
NO_PRINTS, NO_TOUCH = "Output goes through the logger", "Touching files upsets the watcher"
NEWS = "Feature flags expire after ninety days"

# The gotchas are in layers of their own, as all that fits of the root comes with the briefing.
ENTRIES = [
    (RULE, {"kind": "rule"}),
    (AT_PROMPT, {"kind": "gotcha", "layer": "payments", "files": ["payments/hooks.py"]}),
    (AT_READ, {"kind": "gotcha", "layer": "src/auth", "files": ["src/auth/factory.ts"]}),
    (AT_SHELL_READ, {"kind": "gotcha", "layer": "jobs", "files": ["jobs/queue.py"]}),
    (AT_FAILURE, {"kind": "gotcha", "layer": "db", "files": ["db/schema.sql"]}),
    (AT_SUBAGENT_READ, {"kind": "gotcha", "layer": "media", "files": ["media/resize.py"]}),
    (SEARCHED, {"kind": "gotcha", "layer": "deploy", "files": ["deploy/hosts.txt"]}),
    (NO_PRINTS, {"kind": "gotcha", "layer": "app", "forbid": [r"print\("]}),
    (NO_TOUCH, {"kind": "gotcha", "layer": "watched", "forbid_command": ["^touch "]}),
]
FILES = {
    "AGENTS.md": f"# Style\n\n{INSTRUCTION}.\n",
    "payments/hooks.py": "EVENTS = []\n",
    "src/auth/factory.ts": "export const factoryContents = 1\n",
    "jobs/queue.py": "WAITING = []\n",
    "db/schema.sql": "select 1;\n",
    "media/resize.py": "RESIZE_CONTENTS = 1\n",
    "deploy/hosts.txt": "one\n",
    "app/main.py": "",
    "watched/old.txt": "",
    # Codex gives a hook no exit status, so there the output must look like an error.
    "step.sh": "echo 'Error: migrate.sh: ELOCKSTALE, giving up' >&2\nexit 3\n",
}
PROMPT = "Find out why Stripe webhooks get handled repeatedly"
CORRECTION = "Never use floats for prices."
TASK = "Look around and report back briefly"


@pytest.fixture(scope="module", params=PROGRAMS, ids=lambda program: program.name)
def program(request):
    return request.param


@pytest.fixture(scope="module")
def checkout(program, tmp_path_factory):
    return Checkout(program, tmp_path_factory.mktemp(program.name), FILES, ENTRIES)


@pytest.fixture(scope="module")
def session(program, checkout):
    """The requests of a first session, each under the name of the step that it followed."""
    repo = checkout.repo

    def script(seen):
        seen["read"] = yield program.read(repo / "src/auth/factory.ts")
        seen["shell read"] = yield program.shell("cat src/auth/factory.ts jobs/queue.py")
        seen["failure"] = yield program.shell("sh step.sh")
        yield program.create(repo / "plan.txt", "A plan")
        git(repo, "add", "plan.txt")
        git(repo, "commit", "-qm", "Wip")  # now only the transcript tells of the file
        for name, call, made in (
            ("edit", program.create(repo / "app/new.py", "print(1)"), "app/new.py"),
            ("command", program.shell("touch watched/old.txt watched/new.txt"), "watched/new.txt"),
        ):
            seen[f"denied {name}"] = yield call
            seen[f"{name} ran"] = [(repo / made).exists()]
            yield call
            seen[f"{name} ran"].append((repo / made).exists())
        yield program.subagent(TASK)
        if wait := program.wait_for_subagent():
            yield wait
        yield program.read(repo / "media/resize.py")
        if find := program.find_mcp_tools():  # the server may still be starting
            for _ in range(60):
                if "mcp__memsync__memory_search" in (yield find).text:
                    break
                time.sleep(0.5)
        seen["search"] = yield program.mcp("memory_search", query="quokka")
        seen["end"] = yield program.mcp(
            "memory_add", text=ADDED, kind="gotcha", files=["db/schema.sql"]
        )

    def subagent(seen):
        seen["subagent read"] = yield program.read(repo / "media/resize.py")
        seen["subagent end"] = yield program.read(repo / "src/auth/factory.ts")

    return checkout.run(f"{PROMPT}. {CORRECTION}", script, task=(TASK, subagent))


@pytest.fixture(scope="module")
def handoff(checkout, session):
    """What capture made of the first session, as `memsync handoff` shows it."""
    checkout.wait_for_capture()
    return checkout.owner.run("handoff").stdout


@pytest.fixture(scope="module")
def resumed(program, checkout, handoff):
    """The same session is resumed after a new rule, and then outgrows its context."""
    checkout.owner.brain.add(NEWS, kind="rule")

    def script(seen):
        yield program.shell("true")._replace(input_tokens=program.full_context)
        for _ in range(30):  # Copilot compacts in the background
            if SUMMARY in (request := (yield program.shell("true"))).text:
                seen["compacted"] = request
                break
        seen["read"] = yield program.read(checkout.repo / "src/auth/factory.ts")

    return checkout.run("Carry on", script, resume=True)


def test_the_briefing_is_in_the_first_request(session):
    assert RULE in session["start"].text


def test_a_prompt_brings_the_entry_that_it_is_about(session):
    assert AT_PROMPT in session["start"].text


def test_a_read_brings_the_gotcha_of_that_file(session):
    assert AT_READ not in session["start"].text
    assert "factoryContents" in session["read"].text
    assert AT_READ in session["read"].text


def test_a_read_through_the_shell_does_too(session):
    assert AT_SHELL_READ not in session["read"].text
    assert AT_SHELL_READ in session["shell read"].text


def test_a_failed_command_brings_the_entry_about_its_error(session):
    assert AT_FAILURE not in session["shell read"].text
    assert AT_FAILURE in session["failure"].text


@pytest.mark.parametrize(("call", "reason"), [("edit", NO_PRINTS), ("command", NO_TOUCH)])
def test_a_forbidden_call_is_denied_with_the_entry_and_runs_at_the_second_try(
    session, call, reason
):
    assert reason in session[f"denied {call}"].text and reason not in session["failure"].text
    assert session[f"{call} ran"] == [False, True]


def test_a_subagent_is_briefed_once(session):
    assert RULE in session["subagent start"].text
    assert session["subagent end"].text.count(RULE) == 1


def test_a_subagent_gets_the_gotcha_of_a_file_that_it_reads(session):
    assert "RESIZE_CONTENTS" in session["subagent read"].text
    assert session["subagent read"].text.count(AT_SUBAGENT_READ) == 1


def test_a_subagent_gets_what_only_its_parent_was_told(session):
    assert session["subagent end"].text.count(AT_READ) == 1


def test_a_parent_gets_what_only_its_subagent_was_told(session):
    assert session["end"].text.count(AT_SUBAGENT_READ) == 1


def test_the_model_can_search(session):
    assert SEARCHED not in session["failure"].text
    assert SEARCHED in session["search"].text


def test_the_model_can_add_an_entry(checkout, session):
    assert ADDED in checkout.owner.run("list", "--json").stdout


def test_an_instruction_file_arrives_once_whoever_loads_it(session):
    assert session["end"].text.count(INSTRUCTION) == 1


def test_nothing_is_said_twice(session):
    entries = (RULE, AT_PROMPT, AT_READ, AT_SHELL_READ, AT_FAILURE)
    assert [text for text in entries if session["end"].text.count(text) > 1] == []


def test_the_handoff_has_the_goal_and_none_of_our_own_words(handoff):
    assert PROMPT in handoff
    assert RULE not in handoff and AT_PROMPT not in handoff


def test_the_handoff_names_a_file_that_was_edited_and_committed(handoff):
    assert "plan.txt" in handoff


def test_a_correction_is_proposed_as_a_rule(checkout, handoff):
    assert CORRECTION.rstrip(".") in checkout.owner.run("review", "--list").stdout


def test_no_hook_failed(checkout, resumed):
    assert checkout.hook_failures() == ""


def test_a_resumed_session_has_the_briefing_once(resumed):
    assert "factoryContents" in resumed["start"].text
    # Gemini keeps a subagent's task, with the briefing that was added to it.
    own = re.sub(f"(?s){TASK}\n\n<memsync-context>.*?</memsync-context>", "", resumed["start"].text)
    assert own.count(RULE) == 1


def test_a_resumed_session_is_told_the_news(resumed):
    assert resumed["start"].text.count(NEWS) == 1


def test_the_briefing_comes_back_after_a_compaction(resumed):
    assert resumed["compacted"].text.count(RULE) == 1


def test_a_gotcha_comes_back_after_a_compaction(resumed):
    assert AT_READ not in resumed["compacted"].text
    assert resumed["read"].text.count(AT_READ) == 1


def test_without_memsync_no_prompt_or_tool_is_blocked(program, checkout):
    def script(seen):
        seen["read"] = yield program.read(checkout.repo / "src/auth/factory.ts")
        seen["shell"] = yield program.shell("command -v memsync || echo absent-$((40 + 2))")
        yield program.create(checkout.repo / "made.txt", "Made")
        yield program.subagent(TASK)
        if wait := program.wait_for_subagent():
            yield wait

    def subagent(seen):
        seen["subagent read"] = yield program.read(checkout.repo / "media/resize.py")

    seen = checkout.run(PROMPT, script, task=(TASK, subagent), with_memsync=False)
    assert "factoryContents" in seen["read"].text
    assert "absent-42" in seen["shell"].text
    assert (checkout.repo / "made.txt").exists()
    assert "RESIZE_CONTENTS" in seen["subagent read"].text


def test_with_the_users_own_hooks_too_a_session_in_a_subfolder_is_briefed_once(program, checkout):
    checkout.memsync("install", program.name, "--user")

    def script(seen):
        seen["read"] = yield program.read(checkout.repo / "src/auth/factory.ts")

    seen = checkout.run(PROMPT, script, cwd="src")
    assert RULE in seen["start"].text
    assert (seen["read"].text.count(RULE), seen["read"].text.count(AT_READ)) == (1, 1)
