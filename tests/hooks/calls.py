"""Calls a hook as an editor would: in this process, or as a process of its own."""

import json

from memsync.hooks.payload import Event
from memsync.hooks.respond import respond


def told(person, event, session="s", *, editor=None, folder=".", **payload):
    """The text that a hook injects."""
    payload = {"session_id": session, "cwd": str(person.repo / folder), **payload}
    texts = []
    with person.acting():
        respond(Event(event, editor, ".", payload), texts.append)
    return "".join(texts)


def called(person, *words, **payload):
    """The object that a hook's process prints, or None."""
    done = person.run("hook", *words, stdin=json.dumps({"cwd": str(person.repo), **payload}))
    assert done.stderr == ""
    return json.loads(done.stdout) if done.stdout else None


def context_of(reply):
    return reply["hookSpecificOutput"]["additionalContext"] if reply else ""
