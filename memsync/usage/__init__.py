"""What this machine has read and how that went. None of it is synced.

`uses.py` counts the uses of each entry. `store.py` keeps daily totals and hook sessions, and holds
the tables of `ledger.py`: packets, outcomes and policies. `rows.py` checks its rows for `doctor`.
`touched.py` lists the files that sessions have touched.
"""
