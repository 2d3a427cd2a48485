"""Memory for a diff: the entries that bear on it, those that it outdates, and those that it breaks.

`diff_check.py` is the `check` command, and needs no code index. `reports.py` words its result for a
pull request.
"""
