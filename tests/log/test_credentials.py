import base64
import textwrap

import pytest

from memsync.errors import MemsyncError
from memsync.log import credentials
from memsync.log.codec import digest, pack
from tests.log.forging import memory_under, mutations

INVITE = credentials.Credential(
    "invite", bytes(range(16)), bytes(range(32)), {"origin": "wss://é.example"}
)
TEXT = INVITE.encode()


def with_checksum(data):
    return "memsync-invite-" + base64.b32encode(data + digest("invite", data, 4)).decode()


def refusal(text):
    with pytest.raises(MemsyncError) as caught:
        credentials.decode(text, "invite")
    return caught.value


@pytest.mark.parametrize(
    "pasted",
    [
        TEXT,
        TEXT.upper(),
        f"\ufeff {TEXT}\r\n",
        f"`{TEXT}`.",
        f"“{TEXT}”",
        f"memsync join {TEXT}",
        f"Here is your memsync invite: {TEXT}",
        "\r\n".join(textwrap.wrap(TEXT, 40)),
        textwrap.indent(textwrap.fill(TEXT, 40), "> "),
        "\u200b".join(TEXT),
        TEXT.replace("-", "\u2011"),
    ],
    ids=lambda pasted: ascii(pasted[:16]),
)
def test_an_invite_survives_mail_and_chat(pasted):
    assert credentials.decode(pasted, "invite") == INVITE


def test_an_invite_cut_off_anywhere_is_refused_without_being_echoed():
    for length in range(len(TEXT)):
        error = refusal(TEXT[:length])
        assert error.code == "bad_invite" and TEXT[15:25] not in error.message + error.hint


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hello", "starts wrongly"),
        ("memsync-invite-\udcff\0", "cut off or mistyped"),
        (TEXT[:40] + TEXT[41:] + "a", "cut off or mistyped"),
        ("a" * 100_000, "too long"),
        (INVITE._replace(kind="recovery").encode(), "it is a recovery key"),
        (INVITE._replace(seed=b"short").encode(), "malformed"),
        (with_checksum(pack((2, "whatever comes next"))), "newer version"),
    ],
    ids=range(7),
)
def test_junk_is_told_apart(text, cause):
    assert cause in refusal(text).message


def test_mutated_invites_with_a_true_checksum_raise_only_our_error():
    sample = pack((1, INVITE.team, INVITE.seed, INVITE.remotes))
    codes = set()
    with memory_under(8):
        for data in (*mutations([sample], 600, seed=1), b"\xdc\x40\x00" * 1000):
            try:
                assert len(credentials.decode(with_checksum(data), "invite").seed) == 32
            except MemsyncError as error:
                codes.add(error.code)
    assert codes - {"newer_version"} == {"bad_invite"}
