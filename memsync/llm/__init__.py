"""The two commands that use a language model, which is optional. Both only make proposals.

- `extract.py` proposes entries from a transcript.
- `consolidate.py` proposes merges of the entries that `merge_groups.py` puts together.
- `runner.py` sends either command's requests, and collects its proposals.
- `client.py` calls the model's server. `answers.py` reads the HTTP response, `replies.py` reads
  and checks the model's text, and `failures.py` has the errors.
"""
