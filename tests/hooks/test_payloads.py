"""Each editor's payload is read into the same terms, and answered in its own form."""

import json
import os
import random

import pytest

from memsync.hooks.payload import EVENTS, Event
from tests.kit import write

PATCH = (
    "*** Begin Patch\n*** Update File: src/a.py\n@@\n-x\n+y\n*** Add File: new.py\n*** End Patch"
)
COPILOT = {"session_id": "s", "timestamp": "2026-01-01T00:00:00Z"}
VSCODE = {**COPILOT, "transcript_path": "/code/transcripts/s.jsonl"}


@pytest.fixture
def repo(tmp_path):
    write(tmp_path, dict.fromkeys(("src/a.py", "src/b.py", "src/a b.py", "test/t.py", "x.sh"), ""))
    return tmp_path


def call(repo, editor, name, given, **more):
    payload = {"cwd": str(repo), "tool_name": name, "tool_input": given, **more}
    return Event("after-tool", editor, ".", payload).tool


def relative(repo, tool):
    return ",".join(os.path.relpath(path, repo).replace(os.sep, "/") for path in tool.paths)


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cat src/a.py src/gone.py", "src/a.py"),
        ("sed -n '1,20p' src/a.py | head -5", "src/a.py"),
        ("""cat "src/a b.py" 'src/'b.py""", "src/a b.py,src/b.py"),
        ("rg -n test src", "src"),
        ("rg -A 3 -g '*.py' test src 2>/dev/null", "src"),
        ("grep -r -e test src/a.py", "src/a.py"),
        ("rg --files src", "src"),
        ("rg 'a|b;c' -g 'src/**'", "src"),
        ("rg test", ""),
        ("cd src && cat a.py", "src/a.py"),
        ("cd src && npm test 2>&1 | tail", "src"),
        ("(cd src; cat a.py); cat x.sh", "src/a.py,x.sh"),
        ("cd gone && cat x.sh", "x.sh"),
        ("npm test; npm run test; make test; echo src", ""),
        ("FOO=1 timeout 5 pytest test/t.py::test_one", "test/t.py"),
        ("go test ./src/...", "src"),
        ("./x.sh --config=src/a.py", "src/a.py,x.sh"),
        ("wc -l src/*.py < x.sh", "x.sh,src"),
        ("echo hi > out.txt 2>&1; echo $(cat x.sh) | tee -a log", "out.txt,x.sh,log"),
        ("cat > new.py <<'EOF'\ncat src/a.py\nEOF\ncat x.sh", "new.py,x.sh"),
        (f"apply_patch <<'EOF'\n{PATCH}\nEOF", "src/a.py,new.py"),
        ("git apply <<E\n--- a/src/c.py\n+++ b/src/c.py\nE", "src/c.py"),
        ("git diff HEAD~1 -- src/a.py; git show HEAD:src/b.py", "src/a.py,src/b.py"),
        ("git -C src log a.py; git commit -m test", "src/a.py"),
        ("bash -lc 'cd src && cat b.py'", "src/b.py"),
        ("cat x.sh # and src/a.py", "x.sh"),
        ("cat \\\n  x.sh 'unclosed", "x.sh"),
    ],
)
def test_a_shell_command_names_its_files(repo, command, paths):
    tool = call(repo, "claude", "Bash", {"command": command})
    assert (relative(repo, tool), tool.command, tool.opened_paths) == (paths, command, ())


@pytest.mark.parametrize(
    ("editor", "name", "given", "paths"),
    [
        ("claude", "Read", {"file_path": "src/../src/a.py"}, "src/a.py"),
        ("claude", "Write", {"file_path": "new.py", "content": "src/a.py"}, "new.py"),
        ("claude", "Grep", {"pattern": "test/x", "path": "src"}, "src"),
        ("claude", "Glob", {"pattern": "src/**/*.py"}, "src"),
        ("claude", "mcp__github__get_file", {"path": "src/a.py"}, ""),
        ("codex", "apply_patch", {"command": PATCH}, "src/a.py,new.py"),
        ("codex", "shell", {"command": ["bash", "-lc", "cat x.sh"]}, "x.sh"),
        ("gemini", "replace", {"file_path": "src/a.py"}, "src/a.py"),
        ("gemini", "read_many_files", {"include": ["x.sh", "src/*.py"]}, "x.sh,src"),
        ("gemini", "run_shell_command", {"command": "cat a.py", "dir_path": "src"}, "src/a.py,src"),
        ("copilot", "Edit", {"path": "src/a.py", "old_str": "x"}, "src/a.py"),
        ("copilot", "view", '{"path": "src/a.py"}', "src/a.py"),
        ("copilot", "Edit", PATCH, "src/a.py,new.py"),
        ("cursor", "Shell", {"command": "cat x.sh"}, "x.sh"),
        ("vscode", "multi_replace_string_in_file", {"replacements": [{"filePath": "x"}]}, "x"),
        ("vscode", "run_in_terminal", {"command": "cat x.sh"}, "x.sh"),
        ("windsurf", "exec", {"command": "cat x.sh"}, "x.sh"),
        ("opencode", "read", {"filePath": "src/a.py"}, "src/a.py"),
        ("opencode", "apply_patch", {"patchText": PATCH}, "src/a.py,new.py"),
    ],
)
def test_each_editors_tools_name_their_files(repo, editor, name, given, paths):
    assert relative(repo, call(repo, editor, name, given)) == paths


def test_a_call_has_at_most_fifty_paths(repo):
    command = "; ".join(f"echo > {n}.txt" for n in range(99))
    assert len(call(repo, "claude", "Bash", {"command": command}).paths) == 50


def test_only_the_start_of_a_huge_command_is_read(repo):
    command = "cat > new.py <<E\n" + "\n" * 1_000_000 + "E\ncat x.sh"
    assert relative(repo, call(repo, "claude", "Bash", {"command": command})) == "new.py"


def test_only_a_read_makes_claude_code_load_nested_files(repo):
    given = {"path": "src/a.py"}
    assert call(repo, "claude", "Read", given).opened_paths == (str(repo / "src/a.py"),)
    assert call(repo, "claude", "Grep", given).opened_paths == ()


def copilot_result(status):
    text = f"boom\n<shellId: 0 completed with exit code {status}>"
    return {"tool_result": {"result_type": "success", "text_result_for_llm": text}}


@pytest.mark.parametrize(
    ("editor", "result", "failed"),
    [
        ("claude", {"hook_event_name": "PostToolUseFailure", "error": "Exit code 3\nboom"}, True),
        ("claude", {"hook_event_name": "PostToolUseFailure", "is_interrupt": True}, False),
        ("claude", {"tool_response": {"stdout": "error: boom", "stderr": ""}}, False),
        ("gemini", {"tool_response": {"llmContent": "Output: boom\nExit Code: 3\nPGID: 1"}}, True),
        ("gemini", {"tool_response": {"llmContent": "Output: error: boom"}}, False),
        ("copilot", copilot_result(3), True),
        ("copilot", copilot_result(0), False),
        ("cursor", {"tool_output": '{"exitCode": 1, "stdout": "boom"}'}, True),
        ("cursor", {"hook_event_name": "postToolUseFailure", "error_message": "boom"}, True),
        ("vscode", {"tool_response": "boom\nCommand exited with code 1"}, True),
        ("windsurf", {"tool_response": {"success": False, "output": "", "error": "boom"}}, True),
        ("opencode", {"tool_response": {"output": "x" * 99_999 + "boom", "exit": 2}}, True),
        ("opencode", {"tool_response": {"output": "error: boom", "exit": 0}}, False),
        ("codex", {"tool_response": "Traceback (most recent call last):\nboom"}, True),
        ("codex", {"tool_response": "\x1b[31merror\x1b[0m: boom"}, True),
        ("codex", {"tool_response": "boom\n== 2 failed, 5 passed =="}, True),
        ("codex", {"tool_response": "bash: line 1: boom: command not found"}, True),
        ("codex", {"tool_response": "assertion `boom` failed"}, True),
        ("codex", {"tool_response": "make: *** [boom] Error 1"}, True),
        ("codex", {"tool_response": "test_error_handling ok\n7 passed, 0 failed"}, False),
    ],
)
def test_a_failed_command_is_recognised_and_gives_its_output(repo, editor, result, failed):
    tool = call(repo, editor, "Bash", {"command": "make check"}, **result)
    assert tool.failed == failed == ("boom" in tool.output) and len(tool.output) <= 4000


def test_a_file_that_speaks_of_errors_is_no_failure_in_codex(repo):
    given = {"command": "cd src && sed -n 1,9p a.py"}
    assert not call(repo, "codex", "Bash", given, tool_response="ValueError: boom").failed
    assert call(repo, "codex", "Bash", given, tool_response="sed: a.py: No such file\n").failed


@pytest.mark.parametrize(
    ("name", "key", "task"),
    [
        ("Agent", "prompt", "x"),
        ("collaborationspawn_agent", "message", "x"),
        ("WebFetch", "prompt", ""),
    ],
)
def test_a_subagents_task_is_read(repo, name, key, task):
    assert call(repo, None, name, {key: "x"}).task == task


@pytest.mark.parametrize(
    ("prompt", "own"),
    [
        ("<task-notification>\n<id>1</id></task-notification>\nRead the output file", ""),
        ("<hook_context>&lt;memsync-context&gt; pnpm</hook_context>\n\nFix it", "Fix it"),
        ("<memsync-context>\npnpm\n</memsync-context>Fix it", "Fix it"),
        (
            "<instructions>Fix Result<T></instructions>",
            "<instructions>Fix Result<T></instructions>",
        ),
        ("Why is <hook_context> in my prompt?", "Why is <hook_context> in my prompt?"),
    ],
)
def test_a_prompt_is_only_the_users_words(prompt, own):
    assert Event("prompt", None, ".", {"prompt": prompt}).prompt == own
    assert Event("prompt", None, ".", {"prompt": prompt, "agent_id": "a"}).prompt == ""


def test_a_copilot_subagent_stays_in_the_session_that_started_it():
    ids = {"timestamp": 1, "agent_id": "child", "parent_agent_id": "parent"}
    transcript = "/home/ana/.copilot/session-state/parent/events.jsonl"
    start = {**ids, "sessionId": "parent", "transcriptPath": transcript}
    for name, payload in (("subagent-start", start), ("prompt", {**ids, "session_id": "child"})):
        event = Event(name, "copilot", ".", payload)
        assert (event.session, event.agent) == ("parent", "child")


@pytest.mark.parametrize("flag", ["claude", "vscode", "copilot"])
def test_copilot_and_vscode_are_told_apart_and_both_answered(flag):
    events = [Event("prompt", flag, ".", payload) for payload in (COPILOT, VSCODE)]
    assert [event.editor for event in events] == ["copilot", "vscode"]
    for reply in (event.reply("x") for event in events):
        assert reply["additionalContext"] == reply["hookSpecificOutput"]["additionalContext"] == "x"


@pytest.mark.parametrize(
    ("editor", "name", "fired"),
    [
        ("claude", "after-tool", "PostToolUseFailure"),
        ("codex", "after-tool", "PostToolUse"),
        ("codex", "subagent-start", "SubagentStart"),
        ("gemini", "after-tool", "AfterTool"),
        ("opencode", "before-tool", "PreToolUse"),
    ],
)
def test_a_reply_names_the_event_that_fired(editor, name, fired):
    reply = Event(name, editor, ".", {"hook_event_name": fired}).reply("x")
    assert reply == {"hookSpecificOutput": {"hookEventName": fired, "additionalContext": "x"}}


@pytest.mark.parametrize(
    ("editor", "payload", "events"),
    [
        ("codex", {}, "session-start prompt before-tool after-tool subagent-start"),
        ("gemini", {}, "session-start prompt after-tool"),
        (None, {"cursor_version": "3.20.17"}, "session-start prompt before-tool after-tool"),
        (None, {"cursor_version": "3.9"}, "session-start before-tool after-tool"),
        (None, {"agent_action_name": "pre_user_prompt"}, ""),
    ],
)
def test_context_is_offered_only_where_it_arrives(editor, payload, events):
    accepting = [name for name in EVENTS if Event(name, editor, ".", payload).accepts_context]
    assert accepting == events.split()


def test_devin_names_its_folder_in_a_variable(monkeypatch):
    monkeypatch.setenv("DEVIN_PROJECT_DIR", "/project")
    event = Event("session-start", "claude", ".", {"hook_event_name": "SessionStart"})
    assert (event.editor, event.folders) == ("windsurf", ["/project"])


PIECES = [
    *"'\"\\`$(){}[]<>|&;#*~=:-\n\t \0\ud800é",
    *("<<", "<<-", "2>&1", "EOF", "cd ", "cat ", "rg ", "git ", "-C ", "-e ", "sh -c ", "tee "),
    *("npm run ", "src", "/a.py", "../", "~/", "file://", "a" * 2000, PATCH, "Exit Code: 3"),
]
KEYS = ("command", "file_path", "paths", "workdir", "glob", "pattern", "replacements", "prompt")
KEYS += ("output", "exit", "error", "metadata", "llmContent")


def test_no_payload_breaks_the_parser(repo):
    rng = random.Random(15)

    def text():
        return "".join(rng.choices(PIECES, k=rng.randrange(14)))

    def value(depth=0):
        kind = rng.randrange(8 if depth < 2 else 6)
        if kind == 6:
            return [value(depth + 1) for _ in range(rng.randrange(4))]
        if kind == 7:
            return {key: value(depth + 1) for key in rng.sample(KEYS, 5)}
        return text() if kind else rng.choice([None, 3, True, 1.5])

    with_paths = 0
    for _ in range(4000):
        payload = {key: value() for key in ("tool_response", "prompt", "cursor_version", "error")}
        del payload["cursor_version" if rng.random() < 0.9 else "error"]
        payload["cwd"] = str(repo) if rng.random() < 0.9 else value()
        payload["tool_name"] = rng.choice(["Bash", "Bash", "Read", "Glob", "apply_patch", value()])
        payload["tool_input"] = rng.choice([{"command": text()}, value(), {"path": value()}])
        editor = rng.choice([None, "codex", "gemini", "copilot", "opencode"])
        event = Event(rng.choice(list(EVENTS)), editor, ".", payload)
        tool = event.tool
        assert all(os.path.abspath(path) == path and "\0" not in path for path in tool.paths)
        assert all(isinstance(t, str) for t in (tool.command, tool.output, tool.task, event.prompt))
        assert event.accepts_context in (True, False) and json.dumps(event.reply("x"))
        with_paths += bool(tool.paths)
    assert with_paths > 200
