"""The commands. `memsync/cli/spec.py` says which module defines each.

A command opens a project with `current_project`, calls a feature's function, and returns a `Reply`.
Its docstring is the text of `--help`. Running a command imports only its own module, so one that
must start quickly has a module to itself.
"""
