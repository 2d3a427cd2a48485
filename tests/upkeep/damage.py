"""A store with every sort of entry, and ways to damage it."""

import gc
import mmap
import shutil

import memsync
from memsync.log.pages import Pages

PAGE = mmap.PAGESIZE


def fill(person):
    """Entries that were pushed if there is a remote, then unpushed and private ones."""
    brain = person.brain
    edited = brain.add("Timeout is 60 seconds.").entry.id
    for n in range(4):
        brain.add(f"Pushed note number {n}.")
    if brain.remotes():
        brain.sync()
    brain.edit(edited, text="Timeout is 45 seconds.")
    secret = brain.add("My first draft.", private=True).entry.id
    for n in range(5):
        brain.add(f"Unpushed note number {n}. " + "word " * 40)
        brain.add(f"Private note number {n}. " + "word " * 40, private=True)
        if n == 2:
            brain.edit(secret, text="My second draft.")
    brain.add("A long private entry. " + "many words " * 800, private=True)
    brain.edit(secret, text="My third draft.")
    brain.edit(edited, text="Timeout is 30 seconds.")
    brain.add("The very last write.", private=True)


def shown(brain):
    return sorted((e.scope, e.id, e.text, e.author, e.disputed) for e in brain.list(all=True))


def close(person):
    """So that no file is damaged under this process's own map."""
    vars(person).pop("brain", None)
    gc.collect()


def data_file(folder):
    [file] = folder.glob("log-*.mdb")
    return file


def put_back(folder, data):
    """Make `data` the store's only file, as if no repair had been made."""
    gc.collect()
    for path in folder.glob("damaged-*"):
        shutil.rmtree(path)
    for path in folder.glob("log-*"):
        path.unlink()
    (folder / "log-1.mdb").write_bytes(data)


def zeroed(data, *pages):
    data = bytearray(data)
    for page in pages:
        data[page * PAGE : (page + 1) * PAGE] = bytes(PAGE)
    return bytes(data)


def flipped(data, at, bit=1):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


def without(data, *keys):
    """With the values of these rows gone, from free pages too."""
    rows = Pages(data).rows
    for key in keys:
        data = data.replace(rows[key], bytes(len(rows[key])))
    return data


def doctor(person, repair=False):
    """The checks that are not ok, as text."""
    with person.acting():
        checks = memsync.doctor(person.repo, repair=repair)
    wanted = (
        c for c in checks if c.status == "failed" or (c.name, c.status) == ("repair", "warning")
    )
    return [f"{c.status} {c.name}: {c.detail}" for c in wanted]
