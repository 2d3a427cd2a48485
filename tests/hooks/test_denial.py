"""A call that an entry forbids is denied once."""

import pytest

from memsync.hooks import background
from memsync.hooks.payload import DENIAL
from tests.hooks.calls import called, told
from tests.kit import write

PRINTS, PNPM = "Log through the logger, as prints are lost", "This repository uses pnpm"
PATCH = "*** Begin Patch\n*** Update File: api/a.py\n@@\n-x = 1\n+print(x)\n*** End Patch"


@pytest.fixture(autouse=True)
def entries(ana, monkeypatch):
    monkeypatch.setattr(background, "detach", lambda *_: None)
    write(
        ana.repo, {"api/a.py": "x = 1\nprint('old')\nprinter(2)\n", "api/b.py": "", "web/a.py": ""}
    )
    ana.brain.add(PRINTS, layer="api", files=["*.py"], forbid=[r"\bprint\("])
    ana.brain.add(PNPM, forbid_command=["^npm (install|i)\\b"])


def is_denied(person, tool, given, session="s", **more):
    said = told(person, "before-tool", session, tool_name=tool, tool_input=given, **more)
    return said.startswith(DENIAL)


def writing(path, content="print(1)\n"):
    return "Write", {"file_path": path, "content": content}


@pytest.mark.parametrize(
    "call",
    [
        writing("api/new.py"),
        ("Edit", {"file_path": "api/a.py", "old_string": "x = 1", "new_string": "print(x)"}),
        ("Edit", {"path": "api/a.py", "old_str": "er(2", "new_str": "(2"}),
        (
            "MultiEdit",
            {"file_path": "api/a.py", "edits": [{"old_string": "1", "new_string": "print(1)"}]},
        ),
        ("apply_patch", {"command": PATCH}),
        ("Bash", {"command": f"apply_patch <<'E'\n{PATCH}\nE"}),
        ("Bash", {"command": "cat > api/b.py <<'E'\nprint(1)\nE"}),
        ("Bash", {"command": "npm install left-pad"}),
        ("Bash", {"command": "cd web && npm i"}),
        ("Bash", {"command": "if true; then CI=1 sudo npm install; fi"}),
        ("Bash", {"command": "cd api && cat > b.py <<E\n# *** Note\nprint(1)\nE"}),
    ],
)
def test_a_forbidden_call_is_denied_and_a_second_try_goes_through(ana, call):
    assert [is_denied(ana, *call) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    "call",
    [
        writing("web/a.py"),
        writing("api/notes.txt"),
        writing("api/a.py", "if x:\n    print('old')\n"),
        ("Bash", {"command": 'git commit -m "Drop npm (npm install is banned)"'}),
        writing("api/a.py", "print('old')\nx = 2\n"),
        (
            "Edit",
            {"file_path": "api/a.py", "old_string": "x = 1\nprint", "new_string": "y = 1\nprint"},
        ),
        ("Bash", {"command": "pnpm install && grep 'print(' api/a.py"}),
    ],
)
def test_other_places_old_lines_and_other_commands_are_not(ana, call):
    assert not is_denied(ana, *call)


def test_each_session_agent_and_path_is_denied_once_and_none_if_that_cannot_be_recorded(ana):
    assert is_denied(ana, *writing("api/a.py")) and is_denied(ana, *writing("api/b.py"))
    assert is_denied(ana, *writing("api/a.py"), agent_id="helper")
    assert is_denied(ana, *writing("api/a.py"), session="other")
    assert not is_denied(ana, *writing("api/a.py"), session="")
    assert "forbids a line for api/a.py" in ana.run("stats", "--sessions").stdout


def test_a_disabled_or_proposed_pattern_denies_nothing(ana):
    ana.brain.disable(ana.brain.search("pnpm").results[0].id, layer="web")
    assert not is_denied(ana, "Bash", {"command": "npm install"}, folder="web")
    assert ana.assistant().remember("No yarn", forbid_command=["yarn"]).action == "proposed"
    assert not is_denied(ana, "Bash", {"command": "yarn"})
    ana.brain.approve(ana.brain.proposals()[0].id)
    assert is_denied(ana, "Bash", {"command": "yarn"})


def test_each_editor_gets_the_denial_in_its_own_form_even_after_a_harmless_call(ana):
    def reply(editor, **payload):
        call = {"session_id": editor, "tool_name": "Write", **payload}
        for content in ("x = 2", "x = 3", "print(1)"):
            given = {"file_path": "api/b.py", "content": content}
            said = called(ana, "before-tool", "--editor", editor, tool_input=given, **call)
        return said

    claude = reply("claude")["hookSpecificOutput"]
    assert claude["permissionDecision"] == "deny" and PRINTS in claude["permissionDecisionReason"]
    gemini = reply("gemini", hook_event_name="BeforeTool")
    assert gemini["decision"] == "deny" and PRINTS in gemini["reason"]
    cursor = reply("cursor", cursor_version="3.20")
    assert cursor["permission"] == "deny" and PRINTS in cursor["agent_message"]


@pytest.mark.parametrize("pattern", ["(", "(?<=a)b", ".*", ".", r"\S", "a|", "^", "x" * 501])
@pytest.mark.parametrize("flag", ["--forbid", "--forbid-command"])
def test_a_pattern_that_does_not_compile_or_matches_everything_is_refused(ana, flag, pattern):
    assert ana.error("add", "Mind", flag, pattern)["code"] in ("invalid", "too_large")


def test_add_and_edit_say_how_many_lines_match_today(ana):
    assert ana.json("add", "No x", "--forbid", "^x|old")["matches"] == 2
    assert "0 lines match" in ana.run("add", "No y", "--forbid", "^x", "--layer", "web").stdout
    id_ = ana.brain.search("logger").results[0].id
    assert "1 line matches" in ana.run("edit", id_, "--forbid", "printer").stderr
    assert ana.json("edit", id_, "--forbid", "")["entry"]["forbid"] == []
