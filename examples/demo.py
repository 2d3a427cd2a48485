"""Two teammates and a real relay, on throw-away copies of examples/monorepo."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BIN = Path(sys.executable).parent
MONOREPO = Path(__file__).parent / "monorepo"
GOTCHA = "Refund webhooks arrive twice: dedupe on event_id."


def paint(code, text):
    return f"\x1b[{code}m{text}\x1b[0m" if sys.stdout.isatty() else text


def say(text):
    print(paint(1, f"\n# {text}"), flush=True)


class Teammate:
    def __init__(self, name, folder):
        self.name, self.repo = name, folder / name
        self.env = {**os.environ, "MEMSYNC_HOME": str(folder / f"{name}-home")}
        self.env.pop("MEMSYNC_TOKEN", None)
        shutil.copytree(MONOREPO, self.repo)
        subprocess.run(["git", "init", "-q", self.repo], check=True)

    def show(self, *words, typed=None):
        print(paint(36, f"{self.name}$ ") + f"memsync {typed or shlex.join(words)}", flush=True)
        subprocess.run([BIN / "memsync", *words], cwd=self.repo, env=self.env, check=True)

    def ask(self, *words):
        command = [BIN / "memsync", *words, "--json"]
        return json.loads(subprocess.check_output(command, cwd=self.repo, env=self.env))

    def hook(self, event, **payload):
        """Calls a hook as an editor does, and returns what it adds."""
        sent = json.dumps({"session_id": "demo", **payload}).encode()
        command = [BIN / "memsync", "hook", event]
        said = subprocess.check_output(command, cwd=self.repo, env=self.env, input=sent)
        return json.loads(said)["hookSpecificOutput"]["additionalContext"] if said else ""

    def work(self, prompt, path):
        """Plays a session in which the assistant reads one file, and shows what that brings."""
        print(paint(36, f"{self.name}> ") + prompt, flush=True)
        before = self.hook("session-start") + self.hook("prompt", prompt=prompt)
        print(paint(36, "assistant: ") + f"reads {path}", flush=True)
        said = self.hook("after-tool", tool_name="Read", tool_input={"file_path": path})
        if GOTCHA in before or GOTCHA not in said:
            sys.exit("the gotcha did not arrive with the file")
        print(said)

    def rewrite(self, entry, old, new, what):
        self.ask("edit", entry, "--text", self.ask("show", entry)["text"].replace(old, new))
        print(paint(36, f"{self.name}$ ") + f"memsync edit {entry}  " + paint(2, f"# {what}"))


def play(folder, url):
    ana, ben = Teammate("ana", folder), Teammate("ben", folder)

    say(f"Ana starts a team on the relay at {url}, and Ben joins.")
    ana.ask("init", "--name", "ana")
    ana.show("import", "memory.jsonl")
    ana.ask("remote", "add", "origin", url)
    invite = ana.ask("invite")["invite"]
    ben.show("join", invite, "--name", "ben", typed=f"join {invite[:24]}…")

    say("A package inherits from the root, and overrides what differs.")
    ben.show("effective", "services/billing", "--explain")

    say("An assistant gets the entries and the code for its task, within a budget.")
    ben.show("context", "round the tax on an invoice", "--budget", "600", "--explain")

    say("Offline, they edit different lines of one entry. Both edits survive.")
    deploy = ben.ask("search", "deploy", "--kind", "procedure")["results"][0]["id"][:8]
    ana.rewrite(deploy, "1. Run", "1. Take a backup, then run", "step 1: take a backup first")
    ben.rewrite(deploy, "production.", "production.\n4. Tell #releases.", "adds a step 4")
    ana.ask("sync")
    ben.show("sync")
    ana.ask("sync")

    say("Then they change the same line. Nothing is guessed.")
    ana.rewrite(deploy, "10 minutes", "30 minutes", "wait 30 minutes")
    ben.rewrite(deploy, "10 minutes", "5 minutes", "wait 5 minutes")
    ana.ask("sync")
    ben.show("sync")
    ben.show("conflicts")
    versions = ben.ask("conflicts")[0]["versions"]
    ben.show(
        "resolve", deploy, "--take", next(v for v in versions if v["author"] == "ana")["rev"][:8]
    )
    ben.ask("sync")
    ana.ask("sync")

    digests = {person.ask("status")["digest"] for person in (ana, ben)}
    if len(digests) != 1:
        sys.exit("the two replicas differ")
    say(f"Both now hold the same brain: digest {digests.pop()[:12]}.")

    say("Ana learns something the hard way.")
    ana.show("add", GOTCHA, "--kind", "gotcha", "--layer", "services/billing", "--sync")
    ben.show("sync")

    say("Ben's request shares no word with it. It arrives when his assistant reads the code.")
    ben.ask("remote", "remove", "origin")  # or the hook would start a sync that outlives the demo
    ben.work("Why did this customer get two emails?", "services/billing/src/billing/invoice.py")


def main():
    # The local agents that Ben's session starts may still be writing when the demo ends.
    with tempfile.TemporaryDirectory(prefix="memsync-demo-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        command = [BIN / "memsync-relay", "--data", folder / "relay", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as relay:
            try:
                play(folder, relay.stdout.readline().split()[-1])
            finally:
                relay.terminate()


if __name__ == "__main__":
    main()
