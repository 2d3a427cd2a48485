"""Works out whether each entry is still true of this worktree. It runs nothing that one names.

An entry's *standing* is `current`, `changed`, `gone` or `elsewhere`, or None with nothing to go by.
It is never stored in the log. What it rests on is, as `brain/evidence.py` defines.

- Reading: start at `marks.py`, which is quick and caches. It calls `checker.py` for the rest.
- Cited code: `citing.py` makes citations, `fingerprints.py` hashes code, `locate.py` finds it, and
  `exact.py` tells without a parser that it has not changed.
- Names with no citation: `claims.py` finds them in a text, and `paths.py`, `symbols.py` and
  `commands.py` each say whether one kind still exists. `worktree.py` reads files and history.
- Branches: `branches.py` records and recognises their work, and `merged.py` frees entries.
- `patterns.py` matches the lines and commands that entries forbid.
"""
