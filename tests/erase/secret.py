"""A secret to erase, and a search for whatever is left of it."""

from memsync.log.chains import Log
from memsync.log.crypto import decrypt
from memsync.log.record import DROPPED
from tests.team.devices import files_holding, records, replica

WORD = "zq7xkcd9vw"
SLIP = f"the vault opens with {WORD}"


def traces_left(*people):
    """The files under their homes and checkouts, and the team records that they can decrypt."""
    found = []
    for person in people:
        found += files_holding([WORD.encode()], person.home, person.repo)
        with replica(person).store.read() as txn:
            keys = dict(Log(txn).keys.items())
            found += [(person.name, "set aside") for _ in Log(txn).meta.items(DROPPED)]
        for record in records(person):
            if record.body and (key := keys.get(record.header.key)):
                plain = decrypt(key, record.header.team, record.body)
                found += [(person.name, plain)] if WORD.encode() in plain else []
    return found
