"""Erasing an entry, and every copy of its text that memsync keeps.

`erase.py` is the command. Every replica that learns of an erase then scrubs: `scrub.py` sees that
one is due, `cleanup.py` runs its steps, and `copies.py` and `editor_files.py` remove the copies.
"""
