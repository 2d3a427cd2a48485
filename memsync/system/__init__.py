"""What any program needs of the system. It knows nothing of memsync's data.

`files.py` decodes, writes and locks files; `caches.py` keeps those that only save time, and
`file_stamp.py` tells whether one has changed. `git.py` runs git, `gitignore.py` asks what it
ignores, and `git_folder.py` reads its folder. `background.py` starts a process that outlives us.
"""
