"""Installs memsync's MCP server, hooks and skill in editors, and takes them out again.

`catalog.py` has a row for each editor, and `targets.py` turns a row into files. `install.py`
plans and writes the changes, which `configs.py` makes to a config's text, using `jsonc.py` for
JSON with comments. `checks.py` reports to `doctor`, and `eject.py` removes memsync from a project.
`SKILL.md` and `opencode-plugin.js` are copied as they are.
"""
