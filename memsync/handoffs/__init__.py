"""Handoffs, which say where the work on a branch stands, and lessons captured from sessions.

- `draft.py` drafts a handoff from a transcript and from git. To add a part to a draft, extend
  `Turn` in `transcripts.py`, `Notes` in `notes.py`, and `notes_with_turn` in `draft.py`.
- `write.py` writes and accepts handoffs, and `listing.py` says which are open.
- `notes.py` has a handoff's parts and their Markdown layout.
- `run.py` is `memsync run`: it accepts a handoff, runs an assistant and drafts the next.
- When a session stops or ends, a hook queues a job (`capture_queue.py`). A background worker
  (`capture.py`) then updates the draft, and proposes the lessons that `lessons.py` finds.
- `corrections.py` tells the prompt hook whether the user is correcting the assistant.
- `transcript_folders.py` finds transcripts, and `transcripts.py` parses them.
- `context_tags.py` marks the text that hooks inject, and strips it from transcripts.

Hooks and `add` load `listing.py`, `capture_queue.py`, `context_tags.py` and `corrections.py`, so
those must not import the transcript parsers or run git.
"""
