"""Chooses the entries that a session, a prompt or a packet needs.

`recall.py` chooses and orders them. It searches through `words.py`, where `relevance.py` decides
what is real evidence; `guesses.py` ranks a place that does not fit; `in_effect.py` applies
overrides. `briefing.py` adds the focus and news at a session's start, and `wording.py` formats an
entry for an assistant. `forbidding.py` finds the entries that a line or a command breaks.
"""
