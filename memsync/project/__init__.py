"""One checkout: its settings, stores, transactions and indexes.

Start at `project.py`, whose `Project` every feature takes, and `views.py`, which is what its
transactions yield.

- Where things are: `checkout.py` has the paths, `clone.py` finds git's folder, `data_folder.py` the
  user's, and `bindings.py` and `repositories.py` say which store and repository a clone belongs to.
- What is opened: `stores.py` (the team's store), `personal.py` (the user's own), `home.py` (the
  device key) and `repo_entries.py` (instruction files).
- Search indexes: `text_indexes.py` and `vector_indexes.py`, both fed by `index_feed.py`.
- Settings: `setting_list.py` lists them, and `settings.py` reads them.
"""
