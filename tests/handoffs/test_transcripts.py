import json
import os
import random
from contextlib import suppress

import pytest

from memsync.errors import MemsyncError
from memsync.handoffs import transcripts
from memsync.handoffs.context_tags import clean_message
from memsync.handoffs.lessons import find_lessons
from memsync.handoffs.transcripts import Transcript, Turn
from tests.handoffs.sessions import KEY, append, said, used


def item(**payload):
    return {"type": "response_item", "payload": payload}


def event(kind, agent=None, **data):
    return {"type": kind, "data": data} | ({"agentId": agent} if agent else {})


def changed(status, path):
    change = {"type": "FileChange", "status": status, "changes": {path: {"type": "update"}}}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": change}}


def text(words, kind="text"):
    return [{"type": kind, "text": words}]


PLAN = [{"step": "Test", "status": "pending"}, {"step": "Read", "status": "completed"}]
TODOS = [{"content": "Test", "status": "in_progress"}, {"content": "Read", "status": "completed"}]
GEMINI = [
    {"id": "0", "type": "info", "content": "Signed in"},
    {"id": "1", "type": "user", "content": [{"text": "Fix it"}]},
    {"id": "2", "type": "gemini", "content": "Done", "thoughts": [{"description": "Hm"}]},
    {
        "type": "gemini",
        "toolCalls": [
            {"name": "replace", "args": {"file_path": "a.py"}, "result": [{"text": "no"}]},
            {"name": "write_todos", "args": {"todos": [{"description": "Test"}]}},
        ],
    },
]
SESSIONS = {
    "claude": [
        said("user", "Caveat", isMeta=True),
        said("user", "Look around", isSidechain=True),
        said("user", "Fix it") | {"type": "api-request-blob"},
        said("user", [{"type": "tool_result", "content": []}, *text("Tool loaded.")]),
        said("user", "So far", isCompactSummary=True),
        said("user", "<command-name>/clear</command-name>"),
        said("user", [*text("<system-reminder>Be brief</system-reminder>"), *text("Fix it")]),
        said("user", [{"type": "tool_result", "content": text("Always use tabs")}]),
        said("assistant", [{"type": "thinking", "thinking": "Hm"}, *text("Done")]),
        used("Read", file_path="b.py"),
        used("Edit", file_path="a.py"),
        used("TodoWrite", todos=TODOS),
    ],
    "codex": [
        item(type="message", role="developer", content=text("Rules", "input_text")),
        item(role="user", content=text("<environment_context>x</environment_context>")),
        item(type="message", role="user", content=text("Fix it", "input_text")),
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Fix it"}},
        item(type="message", role="assistant", content=text("Done", "output_text")),
        item(type="custom_tool_call", name="apply_patch", input="*** Update File: a.py\n+x"),
        item(type="function_call_output", output="Always use tabs"),
        item(type="function_call", name="update_plan", arguments=json.dumps({"plan": PLAN})),
    ],
    "cursor": [
        {"role": "user", "message": {"content": text("<user_query>\nFix it\n</user_query>")}},
        {"role": "assistant", "message": {"content": text("Done")}},
        used("StrReplace", path="a.py"),
        used("TodoWrite", todos=TODOS),
        {"type": "turn_ended", "status": "success"},
    ],
    "gemini": GEMINI,
    "gemini, compacted": [
        {"type": "user", "content": text("Never push.\n<state_snapshot>a</state_snapshot>")},
        {"type": "gemini", "content": "Got it. Thanks for the additional context!"},
        {"type": "user", "content": "&lt;memsync-context&gt;Never push&lt;/memsync-context&gt;"},
        *GEMINI,
    ],
    "codex, with scripts": [
        item(type="message", role="user", content=text("Fix it", "input_text")),
        item(type="message", role="assistant", content=text("Done", "output_text")),
        item(type="custom_tool_call", name="exec", input="await tools.apply_patch(patch)"),
        changed("failed", "b.py"),
        changed("completed", "a.py"),
        item(type="function_call", name="update_plan", arguments=json.dumps({"plan": PLAN})),
    ],
    "vscode": [
        event("user.message", content="Fix it"),
        event(
            "assistant.message",
            content="Done",
            toolRequests=[
                {"name": "read_file", "arguments": '{"filePath": "b.py"}'},
                {
                    "name": "multi_replace_string_in_file",
                    "arguments": json.dumps({"replacements": [{"filePath": "a.py"}] * 2}),
                },
                {
                    "name": "manage_todo_list",
                    "arguments": json.dumps({"todoList": [{"title": "Test", "description": "x"}]}),
                },
            ],
        ),
        event("tool.execution_complete", result={"content": "Always use tabs"}),
    ],
}
SPEECH = [Turn("user", "Fix it"), Turn("assistant", "Done")]
WHOLE = [*SPEECH, Turn("assistant", edited=("a.py",)), Turn("assistant", tasks=("Test",))]


@pytest.mark.parametrize("editor", SESSIONS)
def test_each_editors_session_reads_as_the_same_turns(tmp_path, editor):
    assert list(Transcript(append(tmp_path / "s.jsonl", *SESSIONS[editor]))) == WHOLE


def test_copilot_speaks_only_for_the_user_and_the_main_agent(tmp_path):
    edit = {"name": "create", "arguments": {"path": "a.py", "file_text": ""}}
    records = [
        event("system.message", role="system", content="Rules"),
        event("user.message", content="Fix it", transformedContent="Now. Fix it"),
        event("user.message", content="Always use tabs", source="skill-style"),
        event("assistant.message", content="Done", toolRequests=[]),
        event("user.message", "helper", content="Never push"),
        event("assistant.message", "helper", content="Written", toolRequests=[edit]),
    ]
    assert list(Transcript(append(tmp_path / "events.jsonl", *records))) == WHOLE[:3]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.json", json.dumps({"messages": GEMINI[:3]}, indent=2)),
        ("s.JSONL", "\n\n".join(map(json.dumps, GEMINI[:3]))),
        ("s.jsonl", json.dumps(GEMINI[:3], indent=2)),
        ("s.log", "\x1b[32mUser:\xa0Fix it\x1b[0m\nAssistant: Done"),
        ("s.txt", "User: Fix it\nAssistant: Done"),
        ("s.md", "## User\n\nFix it\n\n**Assistant:** Done\n"),
        ("s.md", "\n# aider chat started at 2026\n\n> Aider\n\n#### Fix it\n\nDone\n\n> Applied"),
    ],
)
def test_files_read_alike_however_they_were_saved(tmp_path, name, content, encoding):
    (tmp_path / name).write_text(content, encoding, newline="\r\n")
    assert list(Transcript(tmp_path / name)) == SPEECH


def test_a_half_written_line_is_read_next_time_and_a_huge_one_never(tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_LINE_BYTES", 200)
    file = append(tmp_path / "s.jsonl", said("user", "x" * 900), said("user", "Fix it"))
    start, line = file.read_text(), json.dumps(said("assistant", "Done"))
    file.write_text(start + line[:30])
    reader = Transcript(file)
    assert list(reader) == SPEECH[:1]
    file.write_text(start + line + "\n")
    assert list(reader) == SPEECH[1:] and list(reader) == []
    file.write_text(line + "\n")
    assert list(reader) == SPEECH[1:]


def test_injected_text_and_credentials_are_not_speech():
    assert (
        clean_message('a<memsync-context id="1">b</memsync-context>c<memsync-context>d') == "a\nc"
    )
    assert KEY not in clean_message(f"use {KEY}")


def test_a_speaker_named_inside_injected_text_says_nothing(tmp_path):
    content = "User: Fix it\n<memsync-context>\nUser: Always use tabs\n</memsync-context>"
    (tmp_path / "s.md").write_text(content)
    assert list(Transcript(tmp_path / "s.md")) == SPEECH[:1]


def test_a_pipe_is_refused_unopened(tmp_path):
    os.mkfifo(tmp_path / "s.jsonl")
    with pytest.raises(MemsyncError, match="not a file"):
        list(Transcript(tmp_path / "s.jsonl"))


def test_damaged_transcripts_give_storable_turns_or_a_refusal(tmp_path):
    rng = random.Random(5)
    odd = [None, 1, True, "", "\ud800\0", [], {}, [[]], [None, "x"], {"type": []}, "[" * 5000]

    def damaged(value):
        if rng.random() < 0.08:
            return rng.choice(odd)
        if isinstance(value, dict):
            return {key: damaged(each) for key, each in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    read = 0
    for _ in range(500):
        records = map(damaged, rng.choice(list(SESSIONS.values())))
        data = bytearray("\n".join(map(json.dumps, records)).encode())
        for _ in range(rng.randrange(3)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        file = tmp_path / rng.choice(["s.jsonl", "s.json", "s.txt"])
        file.write_bytes(data)
        with suppress(MemsyncError):
            turns = list(Transcript(file))
            list(find_lessons(turns))
            read += len(turns)
            assert all(b"\0" not in turn.text.encode() for turn in turns)
    assert read > 500
