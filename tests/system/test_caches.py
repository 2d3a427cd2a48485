from memsync.system import caches


def test_a_cache_is_read_back_only_whole_and_under_its_own_label(tmp_path):
    file, value = tmp_path / "new" / "cache", {"caf\udce9.py": (b"\0", 1)}
    assert caches.load(file, b"1") is None
    caches.save(file, b"1", value)
    assert (caches.load(file, b"1"), caches.load(file, b"2")) == (value, None)
    data = file.read_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            file.write_bytes(damaged)
            assert caches.load(file, b"1") is None


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    caches.save(tmp_path / "file" / "cache", b"1", "value")
    assert caches.load(tmp_path / "file" / "cache", b"1") is None
