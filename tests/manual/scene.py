"""examples/monorepo, with all that the manual's examples take for granted."""

import json
import os
import re
import shlex
import shutil
import subprocess

from tests.cli.conftest import AtKeyboard
from tests.kit import BIN, ROOT, git, write

# The user's own programs. Each stand-in reads nothing, does nothing and succeeds.
PROGRAMS = ("aider", "codex", "editor", "my-assistant", "psql", "pytest")
FILES = {
    "chat.md": "User: retry refunds\n\nAssistant: Refunds are retried now.\n",
    "deploy.pem": "not a real key\n",
    "docs/payments-spec.md": "# Payments\n\nA refund takes five days.\n",
    "event.json": '{"prompt": "how do we deploy?"}',
    "release.md": "Tag, then publish.\n",
}
_NEEDS_A_PROCESS = re.compile(r"[|>]|\$[({]| -- |^(?!memsync )|^memsync (hook|edit \w+$)")


def stage(folder):
    """Sets the team up in `folder`, and returns the ids and passes that examples need."""
    scene = Scene(folder, {})
    shutil.copytree(ROOT / "examples" / "monorepo", scene.ana.repo)
    write(scene.ana.repo, FILES)
    write(folder / "bin", dict.fromkeys(PROGRAMS, "#!/bin/sh\n"))
    for name in PROGRAMS:
        (folder / "bin" / name).chmod(0o755)
    git(scene.ana.repo, "init", "-q", "--template=", "-b", "main")
    git(scene.ana.repo, "add", ".")
    git(scene.ana.repo, "commit", "-q", "-m", "Start")
    git(folder, "clone", "-q", "--bare", "--template=", "shop", "origin.git")
    git(scene.ana.repo, "remote", "add", "origin", "../origin.git")
    git(scene.ana.repo, "fetch", "-q", "origin")
    for clone in ("other-checkout", "fresh", "newcomer"):
        shutil.copytree(scene.ana.repo, folder / clone)

    ana = scene.ana.init().brain
    ana.import_files("memory.jsonl")
    entry = ana.add("Retry with care.", kind="gotcha", tags=["api"], date="2026-01-02").entry.id
    ana.edit(entry, text="Retry with a delay.")
    disputed = ana.add("Wait 10 minutes.").entry.id
    invite = ana.invite()
    ana.bundle("team.bundle")
    ben = AtKeyboard("ben", folder / "home-ben", folder / "other-checkout")
    ben.join(invite.invite, scene.ana.repo / "team.bundle")
    ben.brain.edit(disputed, text="Wait 5 minutes.")
    ana.edit(disputed, text="Wait 30 minutes.")
    ana.merge(ben.repo)
    ana.bundle("team.bundle")
    ana.export_jsonl("backup.jsonl")
    ana.write_handoff("The cart is done.")
    assistant = scene.ana.assistant("mcp:zed")
    rules = ("Squash every merge.", "Review within a day.")
    proposals = [assistant.remember(text, kind="rule").entry.id for text in rules]
    for name in ("staging-db", "deploy-key"):
        ana.vault_set(name, "made up")
    return {
        "entry": entry,
        "revision": ana.history(entry)[0].rev,
        "disputed": disputed,
        "version": ana.conflicts()[0].versions[0].rev,
        "proposal": proposals[0],
        "another": proposals[1],
        "packet": ana.context("round the tax").id,
        "invite": invite.invite,
        "invite_id": invite.id,
        "device": ben.brain.status().device,
    }


class Scene:
    def __init__(self, folder, values):
        self.folder, self.values = folder, values
        self.ana = AtKeyboard("ana", folder / "home-ana", folder / "shop")
        self.ana_elsewhere = AtKeyboard("ana", self.ana.home, folder / "fresh")
        self.newcomer = AtKeyboard("cy", folder / "home-cy", folder / "newcomer")
        self.env = {
            "HOME": str(folder),
            "PATH": os.pathsep.join([str(folder / "bin"), str(BIN), os.environ["PATH"]]),
            "EDITOR": "editor",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            self.env[name] = str(folder / name.lower())

    @classmethod
    def copied(cls, staged, values, folder):
        shutil.copytree(staged, folder, ignore=shutil.ignore_patterns("*.mdb-lock"))
        (folder / ".config/fish/completions").mkdir(parents=True)
        scene = cls(folder, values)
        scene.ana.join()  # a copy of a clone is on no team
        AtKeyboard("ben", folder / "home-ben", folder / "other-checkout").join()
        return scene

    def start_afresh(self):
        """Ana is in a clone where memsync was never used."""
        self.ana = AtKeyboard("ana", self.folder / "home-new", self.folder / "fresh")

    def type(self, line, who=None, status=0):
        """Runs a line of shell, and gives its output. A plain command saves starting Python."""
        who = who or self.ana
        words = shlex.split(line, comments=True)
        if _NEEDS_A_PROCESS.search(line):
            return self.script(line, who, status)
        stdin = b""
        if words[-2:-1] == ["<"]:
            stdin, words = (self.ana.repo / words[-1]).read_bytes(), words[:-2]
        return who.run(*words[1:], stdin=stdin or b"typed in", env=self.env, status=status).stdout

    def script(self, text, who=None, status=0):
        who = who or self.ana
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", text],
            cwd=who.repo,
            env=who.env | self.env,
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, f"{text}\n{done.stdout}{done.stderr}"
        return done.stdout

    def json(self, line, who=None, status=0):
        command, dashes, rest = line.format(**self.values).partition(" -- ")
        return json.loads(self.type(f"memsync {command} --json{dashes}{rest}", who, status))

    def end(self):
        if any(self.ana.store.glob("daemon.*")):
            self.type("memsync daemon stop")
