"""A git host with a repository on it, and people's clones of that."""

import itertools

from tests.kit import Person, git, write


class Host:
    def __init__(self, folder, name="shop"):
        self.folder, self.url, self._numbers = folder, folder / f"{name}.git", itertools.count(1)
        seed = folder / f"{name}-seed"
        git(folder, "init", "-q", "--bare", "-b", "main", self.url)
        git(folder, "init", "-q", "-b", "main", seed)
        write(seed, {"README.md": f"# {name}\n"})
        git(seed, "add", ".")
        git(seed, "commit", "-q", "-m", f"Start {name}")
        git(seed, "push", "-q", self.url, "main")

    def clone(self, name, at=None):
        repo = at or self.folder / f"{name}-{self.url.stem}-{next(self._numbers)}"
        git(self.folder, "clone", "-q", self.url, repo)
        return Person(name, self.folder / f"home-{name}", repo)

    def team_refs(self):
        return git(self.url, "for-each-ref", "refs/memsync").splitlines()


def listed(person, **how):
    return sorted((entry["scope"], entry["text"]) for entry in person.json("list", **how))
