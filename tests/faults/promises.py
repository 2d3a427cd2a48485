"""What a team was told had been done, and whether its replicas bear that out."""

from collections import Counter


class Promises:
    def __init__(self):
        self.counts = Counter()
        self.lines = {}  # each line that must be there, and its entry
        self.erased = {}  # each that must not

    def note(self, event, id, line):
        self.counts[event] += 1
        if event == "erased":
            self.erased[line] = id
        elif event == "erasing":  # if it is killed now, either outcome is right
            del self.lines[line]
        else:
            self.lines[line] = id

    def broken(self, people):
        """Rows of (what is wrong, for whom, the particulars)."""
        found = [(what, each.name, detail) for each in people for what, detail in self._at(each)]
        digests = {each.name: each.brain.status().digest for each in people}
        return found + [("diverged", "all", digests)] * (len(set(digests.values())) > 1)

    def _at(self, person):
        brain = person.brain
        shown = {
            entry.id: [Counter(each.text.split("\n")) for each in entry.versions or [entry]]
            for entry in brain.list()
        }
        for line, id in self.lines.items():
            times = max((version[line] for version in shown.get(id, ())), default=0)
            if times != 1:
                yield "doubled" if times else "lost", line
            if id not in (hit.id for hit in brain.search(line, mode="keyword").results):
                yield "not found", line
        files = [path.read_bytes() for path in person.store.rglob("*") if path.is_file()]
        for line, id in self.erased.items():
            if id in shown or brain.search(line, mode="keyword").results:
                yield "not erased", line
            if any(line.encode() in data for data in files):
                yield "left on disk", line
        checks = brain.doctor()
        sound = {check.name for check in checks if check.status == "ok"}
        if not sound >= {"team log", "private log", "membership"}:
            yield "unsound", [check.detail for check in checks if check.status != "ok"]
        if unreadable := brain.status().unreadable:
            yield "unreadable", unreadable
