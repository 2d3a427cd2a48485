"""A program that uses the Python API until it is killed, and reports each call that returned.

python worker.py write SEED PAGE...    adds entries, and appends lines to the pages
python worker.py erase SEED            adds one entry, shares it and erases it
"""

import json
import os
import random
import sys
import time
from contextlib import contextmanager

import memsync


def word(chance):
    """One that is written once only, and that no stemmer changes."""
    return "zq" + "".join(chance.choices("bcfhjkmpqvwxz", k=14))


def say(event, id, word):
    os.write(1, json.dumps([event, id, word]).encode() + b"\n")


@contextmanager
def allowing(*codes):
    try:
        yield
    except memsync.MemsyncError as error:
        if error.code not in codes:
            raise


def write(brain, chance, *pages):
    while True:
        new, dice = word(chance), chance.random()
        if dice < 0.3:
            with allowing("changed_meanwhile", "disputed"):
                page = brain.show(chance.choice(pages))
                brain.edit(page.id, text=f"{page.text}\n{new}", based_on=page.text)
                say("appended", page.id, new)
        else:
            # Some are long enough to travel in fragments.
            padding = "\nand so on, at length" * (4000 if dice > 0.98 else 0)
            say("added", brain.add(new + padding).entry.id, new)
        time.sleep(chance.uniform(0, 0.15))


def erase(brain, chance):
    doomed = word(chance)
    id = brain.add(doomed).entry.id
    say("added", id, doomed)
    with allowing("unreachable"):
        brain.push()
    say("erasing", id, doomed)
    brain.erase(id)
    say("erased", id, doomed)


if __name__ == "__main__":
    job, seed, *rest = sys.argv[1:]
    {"write": write, "erase": erase}[job](memsync.open(), random.Random(seed), *rest)
