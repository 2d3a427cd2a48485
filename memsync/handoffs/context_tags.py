"""Tags the text that memsync injects into a session, and strips injected text from messages.

Otherwise capture would take what memsync said for the user's own words.
"""

from __future__ import annotations

import re

from memsync.brain.secrets import masked

OPEN_TAG, CLOSE_TAG = "<memsync-context>\n", "</memsync-context>"
_MAX_MESSAGE_CHARS = 100_000
# The tags of what memsync or an editor injects. Compiled on first use, since hooks load this.
_INJECTED = (
    r"<(memsync-context|system[-_]reminder|environment_context|user_instructions|instructions"
    r"|(?:local-)?command-[a-z]{1,12}|bash-[a-z]{1,12}|ide_[a-z_]{1,24}|task-notification"
    r"|user-prompt-submit-hook|hook_context|session_context|turn_aborted|user_shell_command"
    r"|attached_files|timestamp|skill|system_notification|current_datetime|subagent_notification)"
    r"(?:\s[^<>]{0,200})?>|&lt;memsync-context&gt;"  # Gemini escapes what a hook says
)
_EDITOR_NOTICES = (
    "[Request interrupted",
    "# AGENTS.md instructions",
    "This session is being continued",
    "Tool loaded.",
    "Got it. Thanks for the additional context!",  # put in Gemini's mouth after a compaction
)


def wrap_in_tags(*parts: object) -> str:
    """Joins the parts between memsync's tags. Returns "" if they are empty."""
    body = "".join(map(str, parts)).strip()
    return f"{OPEN_TAG}{body}\n{CLOSE_TAG}" if body else ""


def escape_tags(text: str) -> str:
    """Escapes memsync's tags in a text, so that an entry can neither close nor open one."""
    if "memsync-context" not in text.casefold():
        return text
    return re.sub(r"(?i)<(?=[\s/]*+memsync-context)", "&lt;", text)


def clean_message(text: str) -> str:
    """Removes injected blocks, credentials and characters that cannot be stored from a message."""
    if "<state_snapshot>" in text and "</state_snapshot>" in text:
        return ""  # Gemini stores its summary of the session as the user's message
    text = without_injected(text).replace("\0", "").replace("\r\n", "\n")
    text = text.replace("<user_query>", "").replace("</user_query>", "").strip()
    if len(text) > _MAX_MESSAGE_CHARS:
        # Cut between lines, since half a credential would not be recognised.
        text = text[:_MAX_MESSAGE_CHARS].rpartition("\n")[0]
    return (
        "" if text.startswith(_EDITOR_NOTICES) else masked(text.encode(errors="replace").decode())
    )


def without_injected(text: str) -> str:
    kept, at, opening = [], 0, re.compile(_INJECTED, re.IGNORECASE | re.ASCII)
    while found := opening.search(text, at):
        kept.append(text[at : found.start()])
        closing = f"</{found[1]}>" if found[1] else "&lt;/memsync-context&gt;"
        end = text.find(closing, found.end())
        at = len(text) if end < 0 else end + len(closing)
    return "\n".join([*kept, text[at:]])
