"""Learns from the outcomes of packets which items help. Nothing here leaves this machine.

A policy is a set of rules that weight or suppress items. A canary is a task with a known answer,
which a new rule must not lose.

- `outcomes.py` records whether a packet helped. `policies.py` lists and rolls back policies.
- `trials.py` is the `learn` command: `candidates.py` suggests rules, and `gate.py` tries them on
  canaries. `queries.py` makes tasks with known answers from commits.
- `stats.py` is the `stats` command, with the arithmetic in `comparison.py`.
- `results.py` has the values that these return.
"""
