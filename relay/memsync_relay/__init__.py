"""The relay: a server that hosts many teams' logs, and can read none of them.

- `command.py` parses the command line, and lists, backs up and drops teams.
- `serve.py` runs the process, and `server.py` serves the connections.
- `teams.py` keeps the data folder, `quotas.py` the limits, and `journal.py` the log and metrics.
"""
