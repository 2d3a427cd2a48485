"""What arrives when an assistant reads a file, runs a command or starts a subagent."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsync.hooks import background, quiet
from memsync.hooks.payload import Event
from memsync.usage.store import UsageStore
from memsync.usage.touched import latest_touched
from tests.hooks.calls import called, context_of, told
from tests.kit import write

FACTORY = "src/auth/factory.ts"


@pytest.fixture(autouse=True)
def files(ana, monkeypatch):
    monkeypatch.setattr(background, "detach", lambda *_: None)
    write(ana.repo, dict.fromkeys([FACTORY, "src/auth/other.ts", "api/a.py", "web/a.ts"], ""))


def reading(path):
    return {"tool_name": "Read", "tool_input": {"file_path": path}}


def read(person, path, session="s", **more):
    return told(person, "after-tool", session, **reading(path), **more)


def run(person, command, error=None):
    failed = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{error}"}
    payload = {"tool_name": "Bash", "tool_input": {"command": command}}
    return told(person, "after-tool", **payload, **(failed if error else {}))


def crowd(person, count, layer=".", **fields):
    rows = ({"text": f"Filler {layer} {n} " + "x" * 80, "layer": layer} for n in range(count))
    write(person.repo, {"rows.jsonl": "\n".join(json.dumps(row | fields) for row in rows)})
    assert not person.brain.import_files("rows.jsonl").skipped


def test_the_roots_entries_come_at_the_start_and_a_folders_at_its_first_read(ana):
    ana.brain.add("Clocks are in UTC", kind="gotcha")
    ana.brain.add("Sessions are lazy", kind="gotcha", layer="api")
    ana.brain.add("Styles are scoped", kind="gotcha", layer="web")
    start = told(ana, "session-start")
    assert "UTC" in start and "lazy" not in start
    said = read(ana, "api/a.py")
    assert "In api:" in said and "lazy" in said and "UTC" not in said and "scoped" not in said
    assert read(ana, "api/a.py") == read(ana, "/etc/hostname") == ""
    assert "scoped" in run(ana, "cd web && sed -n 1,20p a.ts")


@pytest.mark.parametrize("glob", [FACTORY, "factory.ts", "src/auth/", "**/*.ts", "src/*/fact*"])
def test_a_tied_entry_arrives_in_a_crowd_by_a_read_or_a_prompt(ana, glob):
    ana.brain.add("Providers are singletons", kind="gotcha", files=[glob])
    crowd(ana, 700)
    assert "singletons" not in told(ana, "session-start") + read(ana, "api/a.py")
    assert "singletons" in read(ana, FACTORY, "second")
    assert "singletons" in told(ana, "prompt", "third", prompt=f"Refactor {FACTORY}.")


def test_search_finds_an_entry_by_its_file(ana):
    entry = ana.brain.add("Providers are singletons", files=[FACTORY]).entry
    assert [hit.id for hit in ana.brain.search(FACTORY).results] == [entry.id]


def test_an_override_or_a_disable_holds_at_a_read(ana):
    ana.brain.add("Timeout is 30", key="timeout")
    ana.brain.add("Timeout is 5", key="timeout", layer="api")
    ana.brain.disable("timeout", layer="web")
    said = read(ana, "api/a.py")
    assert "is 5" in said and "is 30" not in said
    assert read(ana, "web/a.ts", "another") == ""


@pytest.mark.parametrize("budget", [3000, 600])
def test_a_turn_keeps_to_the_budget_and_says_what_is_left(ana, budget):
    write(ana.repo, {"memsync.toml": f"recall.budget = {budget}"})
    for layer in (".", "api", "web"):
        crowd(ana, 150, layer)
    said = told(ana, "session-start") + told(ana, "prompt", prompt="go on")
    said += "".join(read(ana, path) for path in ("api/a.py", "web/a.ts", FACTORY))
    assert 2 * budget < len(said.encode()) <= 4 * budget and "more apply here" in said
    assert told(ana, "prompt", prompt="and again") == "" and "Filler" in read(ana, "api/a.py")


def test_a_small_folder_and_a_shared_word_win_in_a_crowd(ana):
    crowd(ana, 400)
    crowd(ana, 400, "src")
    ana.brain.add("Mind the gap", layer="src/auth")
    ana.brain.add("Each factory is cached")
    said = read(ana, FACTORY)
    assert "Mind the gap" in said and "is cached" in said


def test_a_command_or_its_error_brings_the_entry_that_names_it(ana):
    ana.brain.add("Run `pnpm codegen` only from the root", layer="api")
    ana.brain.add("`ERR_OSSL_EVP_UNSUPPORTED` means that node is too new", layer="web")
    assert run(ana, "git status") == run(ana, "pnpm test", "3 tests failed") == ""
    assert "from the root" in run(ana, "pnpm codegen --watch")
    assert "too new" in run(ana, "pnpm build", "Error: code: 'ERR_OSSL_EVP_UNSUPPORTED'")


def test_a_section_arrives_at_a_read_unless_the_editor_loads_it(ana):
    write(ana.repo, {"api/AGENTS.md": "Routes are versioned.\n", "web/CLAUDE.md": "Use signals.\n"})
    write(ana.repo, {"CLAUDE.md": "Be brief.\n"})
    assert "versioned" in read(ana, "api/a.py") and read(ana, "web/a.ts") == ""
    assert "signals" in read(ana, "web/a.ts", "other", editor="codex")


def test_an_unreviewed_note_of_an_assistant_says_so(ana):
    entry = ana.assistant().remember("Sessions are lazy", layer="api").entry
    assert "unreviewed] Sessions" in read(ana, "api/a.py")
    ana.brain.edit(entry.id, text="Sessions are eager")
    assert f"[{entry.id[:8]}] Sessions are eager" in read(ana, "api/a.py")


def test_a_subagent_is_briefed_for_its_task_and_uses_nothing_up(ana):
    ana.brain.add("Use pnpm", kind="rule")
    ana.brain.add("Stripe webhooks arrive twice", layer="api")
    ana.brain.add("Styles are scoped", layer="web")
    ana.brain.write_handoff("Half done")
    told(ana, "session-start")
    task = {"tool_name": "Agent", "tool_input": {"prompt": "Look into the Stripe webhooks"}}
    assert told(ana, "before-tool", **task) == ""
    said = told(ana, "subagent-start", agent_id="a")
    assert "Use pnpm" in said and "twice" in said and "Half done" not in said
    assert told(ana, "subagent-start", agent_id="a") == ""
    assert "scoped" in read(ana, "web/a.ts", agent_id="a") and "scoped" in read(ana, "web/a.ts")


def test_what_is_read_while_a_gemini_subagent_runs_is_not_counted_as_its_parents(ana):
    ana.brain.add("Use pnpm", kind="rule")
    ana.brain.add("Styles are scoped", layer="web")
    task = {"tool_name": "invoke_agent", "tool_input": {"prompt": "Look around"}}
    assert "Use pnpm" in told(ana, "session-start", editor="gemini")
    for _ in range(2):
        assert "Use pnpm" in told(ana, "before-tool", editor="gemini", **task)
        assert "scoped" in read(ana, "web/a.ts", editor="gemini")
        assert told(ana, "after-tool", editor="gemini", **task) == ""
    told(ana, "before-tool", editor="gemini", **task)  # and this one is cancelled
    read(ana, "web/a.ts", editor="gemini")
    told(ana, "prompt", editor="gemini", prompt="go on")
    assert "scoped" in read(ana, "web/a.ts", editor="gemini")


def test_a_notification_uses_no_entry_up(ana):
    ana.brain.add("Stripe webhooks arrive twice", layer="api")
    notice = "<task-notification>Stripe webhooks tests finished</task-notification>"
    assert told(ana, "prompt", prompt=notice) == ""
    assert "twice" in told(ana, "prompt", prompt="why do Stripe webhooks fail?")


def test_parallel_calls_neither_lose_nor_repeat_an_entry(ana):
    texts = [f"Lesson {layer} {n}." for layer in ("api", "web") for n in range(3)]
    for text in texts:
        ana.brain.add(text, layer=text.split()[1])
    ana.brain.search("lesson")

    def call(path):
        return context_of(called(ana, "after-tool", session_id="s", **reading(path)))

    paths = ["api/a.py", "web/a.ts"] * 2
    with ThreadPoolExecutor(4) as pool:
        said = "".join(pool.map(call, paths))
    said += "".join(map(call, paths[:2]))  # a call that ran out of time has lost nothing
    assert [said.count(text) for text in texts] == [1] * 6


def test_a_repeated_call_ends_early_until_anything_changes(ana):
    changes = (
        lambda: ana.brain.add("Sessions are lazy", layer="api"),
        lambda: ana.brain.add("I like tabs", personal=True),
        lambda: told(ana, "prompt", prompt="go on"),
        lambda: told(ana, "pre-compact"),
    )
    for change in changes:
        for _ in range(2):
            read(ana, "api/a.py")
        assert is_quiet(ana, reading("api/a.py"))
        change()
        assert not is_quiet(ana, reading("api/a.py"))
    assert "lazy" in read(ana, "api/a.py")  # after the compaction


def test_a_new_file_ends_early_only_if_no_layer_glob_or_text_has_anything_for_it(ana):
    ana.brain.add("Sessions are lazy", layer="api")
    ana.brain.add("Styles are scoped", layer="web")
    ana.brain.add("The outage of May", kind="episode", files=["*_job.py"])
    write(ana.repo, {"docs/GEMINI.md": "Write in the present tense.\n"})
    told(ana, "session-start")
    assert "lazy" in read(ana, "api/a.txt")
    assert is_quiet(ana, reading("api/deep/b.txt")) and is_quiet(ana, reading("lib/c.txt"))
    assert not any(is_quiet(ana, reading(p)) for p in ("web/a.ts", "api/mail_job.py", "docs/a.txt"))
    assert "outage" in read(ana, "api/mail_job.py") and is_quiet(ana, reading("api/other_job.py"))
    assert latest_touched(ana.checkout.cache, "claude")[0] == str(ana.repo / "api/other_job.py")


def test_an_entry_that_names_a_file_arrives_with_it_in_a_crowd_and_late_in_a_turn(ana):
    ana.brain.add("Mind that auth/factory.ts builds singletons.", kind="gotcha")
    crowd(ana, 700)
    said = told(ana, "session-start") + "".join(read(ana, f"api/{n}.py") for n in range(8))
    assert "singletons" not in said
    assert "singletons" in read(ana, FACTORY)


def is_quiet(person, call, folder="."):
    payload = {"session_id": "s", "cwd": str(person.repo / folder), **call}
    with person.acting():
        return quiet.has_nothing_new(Event("after-tool", None, ".", payload))


def test_a_rule_that_one_folder_overrides_still_comes_with_the_next_file(ana):
    ana.brain.add("Use cents", kind="rule", key="money", layer="api")
    ana.brain.add("Use floats", kind="rule", key="money", layer="api/old")
    assert "cents" not in read(ana, "api/old/b.py")
    assert not is_quiet(ana, reading("api/a.py")) and "cents" in read(ana, "api/a.py")


def test_a_command_in_another_folder_and_a_new_instruction_file_are_news(ana):
    ana.brain.add("`pnpm test` needs a browser", layer="web")
    command = {"tool_name": "Bash", "tool_input": {"command": "pnpm test"}}
    assert told(ana, "after-tool", folder="api", **command) == ""
    assert is_quiet(ana, command, "api") and not is_quiet(ana, command, "web")
    write(ana.repo, {"src/GEMINI.md": "Write in the present tense.\n"})
    assert not is_quiet(ana, reading(FACTORY)) and "present tense" in read(ana, FACTORY)


def test_guesses_leave_room_for_a_later_lock_and_the_same_words_start_a_new_turn(ana):
    crowd(ana, 200)
    lock = ana.brain.add("Sign it. " * 100, kind="rule", layer="web", lock=True).entry
    for session in ("same turn", "next turn"):
        told(ana, "prompt", session, prompt="continue")
        assert all(read(ana, f"api/{n}.py", session) for n in range(2))
        for n in range(2, 8):
            read(ana, f"api/{n}.py", session)
    assert lock.text in read(ana, "web/a.ts", "same turn")
    told(ana, "prompt", "next turn", prompt="continue")
    assert "Filler" in read(ana, "api/a.py", "next turn")


def test_globs_that_end_in_the_same_folder_name_do_not_crowd_each_other_out(ana):
    rows = ({"text": f"Lesson {n}.", "files": [f"packages/p{n // 5}/src/**"]} for n in range(1000))
    write(ana.repo, {"rows.jsonl": "\n".join(map(json.dumps, rows))})
    ana.brain.import_files("rows.jsonl")
    said = read(ana, "packages/p40/src/a.py")
    assert all(f"Lesson {n}." in said for n in range(200, 205))


def test_a_lesson_is_prompted_for_at_most_twice(ana):
    correction = "No, we use pnpm here, never npm."
    numbers = itertools.count()

    def passes_after(failures):
        command = f"make test{next(numbers)}"
        assert not any(run(ana, command, "boom") for _ in range(failures))
        return "memory_add" in run(ana, command)

    assert not passes_after(1) and passes_after(2)
    told(ana, "prompt", prompt="add a dependency")
    assert "memory_add" in told(ana, "prompt", prompt=correction)
    assert not passes_after(3)


def test_a_session_records_what_it_was_told_and_why(ana):
    entry = ana.brain.add("Providers are singletons", files=[FACTORY]).entry
    said, usage = read(ana, FACTORY), UsageStore(ana.local)
    (session,) = usage.recent_sessions(5)
    assert [each[1:] for each in session.told] == [
        ("after-tool", entry.id, f"is tied to {FACTORY}")
    ]
    assert [*usage.hook_days().values()] == [(1, 1, -(-len(said) // 4))]


def test_an_entry_that_the_briefing_cut_is_recorded_too(ana):
    entry = ana.brain.add("Keep it short\n" + "and so on " * 400, kind="rule").entry
    assert f"memsync show {entry.id[:8]}" in told(ana, "session-start")
    (session,) = UsageStore(ana.local).recent_sessions(5)
    assert [each[2:] for each in session.told] == [(entry.id, "is a rule")]
