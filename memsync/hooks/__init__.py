"""Answers an editor's hooks with one JSON object or nothing, quickly, whatever goes wrong.

Start at `dispatch.py`. It reads the event (`payload.py`) and, in a child process (`guard.py`),
has `respond.py` run that event's module:
`session_start.py`, `prompt.py`, `pre_compact.py` or `stop.py`.
The first two choose entries that the assistant lacks (`conversation.py`, `editor_files.py`) and
fit them into a text (`message.py`). `background.py` leaves slow work to `workers.py`.
"""
