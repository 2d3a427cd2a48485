"""Does the lesson that a change needed reach the assistant? Each task goes through the real hooks.

Usage: python -m benchmarks.recall [FOLDER] [--in-process]
FOLDER has the cases, one JSON file for each repository; its README gives the method.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from statistics import mean
from unittest import mock

from benchmarks.rig import BIN, ROOT, User, prepare
from memsync.hooks.payload import Event
from memsync.hooks.respond import respond

_TOOLS = {"read": "Read", "edit": "Edit"}
# Recall and early recall in percent, and tokens: as a multiple of nested files', or outright.
_TARGETS = {"alone": "95, 90, 1.25x nested", "crowded": "85, 75, 3,000"}


def set_up(folder, name, case, *, is_crowded):
    """A repository of stub files with the case's brain, and no instruction files."""
    user = User(folder, name)
    entries = case["entries"] + case["filler"] * is_crowded
    random.Random(0).shuffle(entries)
    paths = {action.get("path") for task in case["tasks"] for action in task["actions"]}
    for entry in entries:
        (user.repo / entry["layer"]).mkdir(parents=True, exist_ok=True)
    for path in filter(None, paths):
        (user.repo / path).parent.mkdir(parents=True, exist_ok=True)
        (user.repo / path).touch()
    user.ask("init")
    rows = ({k: v for k, v in entry.items() if k != "id"} for entry in entries)
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    user.ask("import", folder / "rows.jsonl")
    user.ask("search", "anything")  # builds the index
    return user, entries


def hook_in_a_process(user, event, payload):
    command = [BIN / "memsync", "hook", event, "--editor", "claude"]
    how = {"env": user.env, "cwd": user.repo, "input": json.dumps(payload).encode()}
    said = subprocess.check_output(command, **how)
    return json.loads(said)["hookSpecificOutput"]["additionalContext"] if said else ""


def hook_in_this_process(user, event, payload):
    texts = []
    with mock.patch.dict(os.environ, user.env), mock.patch("memsync.hooks.background.detach"):
        respond(Event(event, "claude", ".", payload), texts.append)
    return "".join(texts)


def play(hook, user, session, task):
    """The briefing, all that arrived before the first edit, and all that arrived."""

    def call(event, **payload):
        return hook(user, event, {"session_id": session, "cwd": str(user.repo), **payload})

    briefing = call("session-start", source="startup")
    said, early = briefing + call("prompt", prompt=task["prompt"]), None
    for action in task["actions"]:
        if action["tool"] == "edit" and early is None:
            early = said
        payload = {
            "hook_event_name": "PostToolUse",
            "tool_name": _TOOLS.get(action["tool"], "Bash"),
        }
        if "path" in action:
            payload["tool_input"] = {"file_path": str(user.repo / action["path"])}
        else:
            payload["tool_input"] = {"command": action["command"]}
        if "output" in action:
            payload["hook_event_name"] = "PostToolUseFailure"
            payload["error"] = f"Exit code 1\n{action['output']}"
        said += call("after-tool", **payload)
    return briefing, said if early is None else early, said


def nested_files(entries, task):
    """The same, from an AGENTS.md in each layer that is loaded when a file below it is touched."""

    def loaded(actions):
        paths = [action["path"] for action in actions if "path" in action]
        layers = {e["layer"] for e in entries if any(p.startswith(e["layer"] + "/") for p in paths)}
        return "".join(f"- {e['text']}\n" for e in entries if e["layer"] in {".", *layers})

    tools = [action["tool"] for action in task["actions"]]
    first_edit = tools.index("edit") if "edit" in tools else len(tools)
    return loaded([]), loaded(task["actions"][:first_edit]), loaded(task["actions"])


def score(case, plays):
    """Recall and early recall in percent, the tokens for a task, and the quiet share of chat."""
    texts = {entry["id"]: entry["text"] for entry in case["entries"]}
    pairs = list(zip(case["tasks"], plays, strict=True))
    needs = [
        (texts[id_], early, said) for task, (_, early, said) in pairs for id_ in task["needed"]
    ]
    chat = [said == start for task, (start, _, said) in pairs if not task["actions"]]
    return (
        100 * mean(text in said for text, _, said in needs),
        100 * mean(text in early for text, early, _ in needs),
        mean(len(said) / 4 for task, (_, _, said) in pairs if task["needed"]),
        100 * mean(chat),
    )


def show(name, figures, more=""):
    print(f"{name:38}" + "{:7.0f}{:7.0f}{:8,.0f}{:7.0f}".format(*figures), more)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT.parent / "shared/data/recall")
    parser.add_argument("--in-process", action="store_true", help="quicker, with the same answers")
    options = parser.parse_args()
    cases = {
        file.stem: json.loads(file.read_text()) for file in sorted(options.folder.glob("*.json"))
    }
    if not cases:
        print(f"skipped: there are no cases in {options.folder}")
        return
    prepare()
    hook = hook_in_this_process if options.in_process else hook_in_a_process
    print(f"{'':38} recall  early  tokens  quiet")
    for brain, target in _TARGETS.items():
        ours, theirs = [], []
        for name, case in cases.items():
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # agents linger
                user, entries = set_up(Path(folder), name, case, is_crowded=brain == "crowded")
                plays = [play(hook, user, str(n), task) for n, task in enumerate(case["tasks"])]
                assert not (user.checkout.local / "hooks.log").exists(), "a hook failed"
            ours.append(score(case, plays))
            theirs.append(score(case, [nested_files(entries, task) for task in case["tasks"]]))
            show(f"  {name}", ours[-1])
        show(f"{brain}: hooks", map(mean, zip(*ours, strict=True)), f" target: {target}; quiet 95")
        show(f"{brain}: nested AGENTS.md", map(mean, zip(*theirs, strict=True)))


if __name__ == "__main__":
    main()
