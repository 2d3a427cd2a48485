"""Answers an editor's hooks with one JSON object or nothing, quickly, whatever goes wrong.

Start at `dispatch.py`. It reads the event (`payload.py`) and, in a child process (`guard.py`),
has `respond.py` run that event's module: `session_start.py`, `prompt.py`, `tool_use.py`,
`subagent_start.py`, `pre_compact.py` or `stop.py`. The first four choose entries that the assistant
lacks (`conversation.py`, `editor_files.py`) and fit them into a text (`message.py`).

`tool_calls.py` and `shell_commands.py` say what a tool did, and `quiet.py` ends a tool's hook early
when it can have no answer. `denial.py` refuses a call that an entry forbids, given its
`added_lines.py`. `background.py` leaves slow work to `workers.py`.
"""
