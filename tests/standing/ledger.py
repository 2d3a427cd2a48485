"""A small repository with code to cite."""

from tests.kit import git, write

LEDGER = '''\
"""Talks to the ledger."""

LEDGER_TIMEOUT = 30


def post_entry(amount, note='x'):
    """Posts once."""
    if amount > 0 and (note or amount < 5):
        return send(amount, note)
    return None


def neighbour():
    return 1


class Invoice:
    retries = 3

    def add_tax(self):
        return self.total * 1.21
'''
FILES = {
    "src/ledger.py": LEDGER,
    "src/other.py": "def unrelated():\n    return 2\n",
    "deploy/config.yaml": "db:\n  pool_size: 5\n  host: a\nname: shop\n",
}


def commit(repo, files=None):
    write(repo, files or {})
    git(repo, "add", "-A")
    git(repo, "commit", "--allow-empty", "-qm", "Change")


def replace(repo, old, new, path="src/ledger.py"):
    text = (repo / path).read_text()
    assert old in text
    write(repo, {path: text.replace(old, new)})


def standing(person, entry):
    return person.brain.show(entry.id).standing
