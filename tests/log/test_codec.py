import tracemalloc

import pytest

from memsync.log.codec import MAX_ITEMS, Malformed, pack, unpack


def test_nested_arrays_that_only_claim_to_be_long_reserve_no_memory():
    tracemalloc.start()
    try:
        with pytest.raises(Malformed):
            unpack(b"\xdc\x40\x00" * 1000 + bytes(20_000))
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_a_long_array_is_read_up_to_the_limit():
    assert unpack(pack([1] * MAX_ITEMS)) == (1,) * MAX_ITEMS
    with pytest.raises(Malformed):
        unpack(pack([1] * (MAX_ITEMS + 1)))
