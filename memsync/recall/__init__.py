"""Chooses the entries that a session, a prompt or a packet needs.

- For hooks: `recall.py` chooses and orders what is sent unasked. It searches through `words.py`,
  where `relevance.py` decides what is real evidence, and `in_effect.py` applies overrides.
  `briefing.py` adds the focus and news at a session's start.
- For packets: `task.py` parses the task, `packet_entries.py` gathers entries, `applicability.py`
  drops those that do not apply, and `routing.py` says what each of the rest is worth.
- For both: `wording.py` formats an entry for an assistant.
"""
