"""The optional background process that keeps a store in sync. Nothing depends on it running.

`control.py` starts it, stops it and reads its status, by way of the files in `files.py`;
`service.py` has it start at login.
`run.py` is its event loop, which watches the store (`position.py`, `clones.py`), logs to
`log_file.py` and runs these parts:

- `links.py` syncs with each remote, and `housekeeper.py` catches up after each change.
- `indexer.py` indexes the code when `watcher.py` reports a change that `folders.py` cares about.
- `agent_scheduler.py` runs local agents, and `embedder.py` embeds what is new.
- `mirror_updater.py` keeps the JSON mirror, and `dashboard_process.py` starts the dashboard.

Heavy work is a job of `chores.py`, run in a child process (`children.py`).
"""
