"""Who is on the team, and exchanging records with them.

- Getting a team: `init`, `join` and `bot`, which share `store_setup`. `solo` keeps the entries of
  a team of one through a join.
- People: `members` (with invites and tokens), `removal`, `device_names`, `held`, `recovery_key`.
- Records: `sync` (push and pull), `remote_list`, `bundles`, and `housekeeping` around each sync.
- Stores on this machine: `placement` chooses one, `migration` moves the first release's, and
  `store_merge` joins two.
- `results` has the values that the Python API returns.
"""
