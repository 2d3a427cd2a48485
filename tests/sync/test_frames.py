import pytest

from memsync.errors import MemsyncError
from memsync.log.codec import pack
from memsync.sync import frames
from memsync.sync.addresses import check_url, is_loopback, parse_listen, url_of
from memsync.sync.session import Session
from tests.log.forging import memory_under, mutations, raws, replica


@pytest.mark.parametrize(
    "data",
    [
        "text",
        b"",
        bytes(frames.MAX_FRAME + 1),
        pack({"type": "welcome"}),
        pack({"type": {}}),
        pack({"type": "records", "records": ["text"]}),
        pack({"type": "records", "records": [b""] * (frames.MAX_BATCH + 1)}),
        pack({"type": "records", "records": [], "more": [[[]] * 2000] * 2000}),
        pack({"type": "error", "code": 1}),
        b"\xdc\x08\x00" * 100_000,
    ],
    ids=range(10),
)
def test_a_malformed_frame_is_a_protocol_error_in_little_memory(data):
    with memory_under(24), pytest.raises(MemsyncError) as caught:
        frames.decode(data, "records")
    assert caught.value.code == "protocol"


def test_fields_from_a_newer_version_are_ignored():
    assert frames.decode(frames.encode("end", novel=[1]), "end")["type"] == "end"


def test_mutated_conversations_raise_only_our_error_and_store_nothing(ana):
    ana.brain.add("one")
    here, before = replica(ana), raws(ana)
    tips = b"".join(here.tips())
    script = [
        frames.encode("tips", tips=bytes(80)),
        frames.encode("want", tips=tips, have=bytes(32), bodies=tips, live=True),
        frames.encode("records", records=before[-1:]),
        frames.encode("ack", changes=1, membership=0, refused=0, reason=""),
        frames.encode_error(MemsyncError("code", "message", "hint")),
    ]
    failures = 0
    with memory_under(8):
        for step, frame in enumerate(script):
            for mutated in mutations([frame], 300, seed=step):
                session = Session(here)
                try:
                    for data in (*script[:step], mutated):
                        session.handle(session.decode(data))
                        while session.outgoing():
                            pass
                except MemsyncError as error:
                    assert error.code != "damaged_store"
                    failures += 1
    assert failures > 1000 and raws(ana) == before


@pytest.mark.parametrize(
    "url",
    ["", "host:1", "http://h", "ws://", "ws://h:x", "ws://[", "ws://u:p@h", "ws://h?q", "ws://h\n"],
)
def test_a_url_that_cannot_be_a_relay_is_refused(url):
    with pytest.raises(MemsyncError, match="cannot be a remote"):
        check_url(url)


def test_loopback_is_known_by_all_its_names():
    assert all(map(is_loopback, ["127.0.0.1", "127.8.0.1", "::1", "LOCALHOST.", "a.localhost"]))
    assert not any(map(is_loopback, ["192.0.2.1", "localhost.example", "notlocalhost"]))


def test_a_listening_address_is_loopback_unless_it_says_otherwise():
    assert parse_listen("80") == parse_listen(":80") == ("127.0.0.1", 80)
    assert url_of(*parse_listen("[::1]:80")) == "ws://[::1]:80"
    for bad in ("host", "host:65536", "host:-1", "ws://127.0.0.1:80"):
        with pytest.raises(MemsyncError, match="not an address"):
            parse_listen(bad)


@pytest.mark.parametrize("batch", [[b""] * frames.MAX_BATCH, [bytes(frames.BATCH_BYTES)]])
def test_pools_are_bounded_and_keep_what_came_before_a_fault(batch):
    def source():
        yield from [batch] * 19
        raise frames.violation("cut short")

    sizes = []
    with pytest.raises(MemsyncError, match="cut short"):
        for pool in frames.join_batches(source()):
            sizes.append(len(pool) // len(batch))
    assert sizes == [8, 8, 3]
