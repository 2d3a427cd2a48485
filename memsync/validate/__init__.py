"""Checks what entries say against the code. It only reads, and runs nothing that they name.

- `flaws.py` is the `validate` command. `checker.py` does the checking, also for packets.
- `claims.py` finds the paths, symbols and commands that a text names.
- `paths.py`, `symbols.py` and `commands.py` each say whether one kind of name still exists.
- `conventions.py` compares the style that an entry asks for with the code's.
- `worktree.py` reads the files and git's history for all of them.
"""
