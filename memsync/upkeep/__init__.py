"""The commands that check and maintain a project.

- `status` counts what is here, and `reindex` rebuilds what is derived from the logs.
- `doctor` checks the set-up. `inspection` finds damage in stores, and `repair` rebuilds them.
- `audit` compares entries with each other (`audit_texts`) and with the folders (`audit_layers`).
- `prune` archives unused entries. `rating` is the little of that which `add` and `show` need.
"""
