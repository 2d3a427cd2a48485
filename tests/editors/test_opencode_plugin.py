"""Calls the installed plugin as opencode does, with a program in memsync's place that echoes."""

import json
import shutil
import subprocess
import sys

import pytest

from memsync.editors.install import install
from tests.kit import write

NODE = shutil.which("node")
pytestmark = pytest.mark.skipif(not NODE, reason="needs node")

ECHO = f"""#!{sys.executable}
import json, sys
sent = json.load(sys.stdin)
said = [sys.argv[2], sent["session_id"], sent.get("agent_id"), sent.get("source")]
said += [sent.get("prompt"), sent.get("tool_response", {{}}).get("exit")]
text = " ".join(str(each) for each in said if each)
print(json.dumps({{"hookSpecificOutput": {{"additionalContext": text}}}}))
"""
SESSION = """
import { Memsync } from "./plugin.mjs"
const stored = { compacted: [{ info: { summary: true }, parts: [] }] }
const client = { session: { messages: async ({ path }) => ({ data: stored[path.id] }) } }
const hooks = await Memsync({ client, directory: "." }), seen = []
const emit = (type, properties) => hooks.event({ event: { type, properties } })
async function say(sessionID) {
  const parts = [{ id: "prt_1", type: "text", text: "hello" }]
  await hooks["chat.message"]({ sessionID }, { message: { id: "msg_1" }, parts })
  seen.push(...parts.slice(1).map((part) => part.text))
}
await emit("session.created", { info: { id: "main" } })
await say("main")
const result = { output: "failed", metadata: { exit: 3 } }
await hooks["tool.execute.after"]({ tool: "bash", sessionID: "main", args: {} }, result)
seen.push(result.output)
await emit("session.created", { info: { id: "child", parentID: "main" } })
await say("child")
await emit("session.compacted", { sessionID: "main" })
await hooks["experimental.chat.system.transform"]({ sessionID: "main" }, { system: seen })
await say("main")
await say("older")
await say("compacted")
await emit("session.idle", { sessionID: "main" })
console.log(JSON.stringify(seen))
"""


def seen_by_the_model(repo, program):
    install(repo, ["opencode"])
    shutil.copy(repo / ".opencode/plugins/memsync.js", repo / "plugin.mjs")
    write(repo, {"session.mjs": SESSION})
    if program:
        write(repo, {"bin/memsync": program})
        (repo / "bin/memsync").chmod(0o755)
    env = {"PATH": str(repo / "bin")}
    done = subprocess.run([NODE, "session.mjs"], cwd=repo, env=env, capture_output=True, check=True)
    assert not done.stderr
    return json.loads(done.stdout)


def test_each_answer_reaches_the_model(repo):
    assert seen_by_the_model(repo, ECHO) == [
        "session-start main startup\n\nprompt main hello",
        "failed\n\nafter-tool main 3",
        "subagent-start main child",
        "session-start main compact",
        "session-start main compact\n\nprompt main hello",
        "session-start older resume\n\nprompt older hello",
        "session-start compacted compact\n\nprompt compacted hello",
    ]


@pytest.mark.parametrize("program", [None, "#!/bin/sh\necho nonsense; echo no >&2; exit 2\n"])
def test_a_missing_or_broken_memsync_changes_nothing(repo, program):
    assert seen_by_the_model(repo, program) == ["failed"]
