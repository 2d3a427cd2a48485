- id: memsync-check
  name: memsync check
  description: Refuses a commit that adds a line which the team's memory forbids.
  # The user's own memsync, since it has their key and their version of the store.
  entry: memsync check
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  verbose: true
