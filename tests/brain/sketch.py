"""Revision graphs in memory, for testing the merge without a store."""

from memsync.brain import revision
from memsync.brain.graph import Graph
from memsync.brain.merge import Merger
from memsync.brain.state import changed


def state(text="a", **fields):
    """A `|` in the text is a line break."""
    return changed({"kind": "note", "layer": "."}, text=text.replace("|", "\n"), **fields)


class Sketch:
    def __init__(self, revisions=()):
        self.revisions = dict(revisions)

    def add(self, content, *parents, **how):
        content = state(content) if isinstance(content, str) else content
        made = revision.make("entry", parents, content, **how)
        self.revisions[made.id] = made
        return made.id

    def state(self, id_):
        return self.revisions[id_].state

    def parents(self):
        return {id_: each.parents for id_, each in self.revisions.items()}

    def graph(self):
        return Graph(self.parents(), {id_ for id_, each in self.revisions.items() if each.resolves})

    def heads(self):
        return self.graph().heads()

    def merge(self):
        return Merger(self.graph(), self.state).merge(self.heads())

    def take(self, chosen):
        return Merger(self.graph(), self.state).prefer(self.heads(), chosen)
