"""Named secrets, which stay on this machine.

`secrets.py` has the commands, `vault_file.py` the encrypted file, and `vault_key.py` its key.
"""
