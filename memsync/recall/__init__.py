"""Chooses the entries that a session, a prompt or a packet needs.

- For hooks: `briefing.py` chooses what is sent unasked, and `relevance.py` decides whether an entry
  is relevant to a prompt.
- For packets: `task.py` parses the task, `packet_entries.py` gathers entries, `applicability.py`
  drops those that do not apply, and `routing.py` says what each of the rest is worth.
- For both: `wording.py` formats an entry for an assistant.
"""
