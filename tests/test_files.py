import os
import stat

import pytest

from memsync.errors import MemsyncError
from memsync.files import decode, locked, read_text, replacing
from memsync.words import size_name

TEXT = "# Café 日本語\n\nUse tabs, not spaces.\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_text_reads_the_same_however_it_was_saved(encoding, ending):
    assert decode(TEXT.replace("\n", ending).encode(encoding), "f") == TEXT


@pytest.mark.parametrize(
    ("data", "cause"),
    [("one\ncafé".encode("latin-1"), "line 2"), (bytes(64), "binary"), (b"\xff\xfea", "UTF-16")],
)
def test_an_encoding_is_never_guessed(data, cause):
    with pytest.raises(MemsyncError, match=cause):
        decode(data, "f")


def test_a_file_that_cannot_be_read_says_why(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 1025)
    (tmp_path / "loop").symlink_to("loop")
    os.mkfifo(tmp_path / "pipe")
    cases = {
        "big": "1 KiB",
        "pipe": "not a file",
        ".": "not a file",
        "gone": "No such",
        "loop": "link",
    }
    for name, cause in cases.items():
        with pytest.raises(MemsyncError, match=cause):
            read_text(tmp_path / name, 1024, "f")
    assert len(read_text(tmp_path / "big", 1025)) == 1025


def test_sizes_are_named_in_the_largest_unit():
    assert list(map(size_name, (5, 256 << 10, 3 << 19))) == ["5 bytes", "256 KiB", "1.5 MiB"]


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    file = tmp_path / ("n" * 255)
    file.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(file) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert file.read_bytes() == b"old" and os.listdir(tmp_path) == [file.name]
    with replacing(file) as stream:
        stream.write(b"new")
    assert file.read_bytes() == b"new" and stat.S_IMODE(file.stat().st_mode) == 0o600


def test_replacing_keeps_a_symlink_and_writes_its_target(tmp_path):
    (tmp_path / "link").symlink_to("target")
    with replacing(tmp_path / "link") as stream:
        stream.write(b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "target").read_bytes() == b"new"


def test_a_pipe_is_written_to_even_through_a_link_such_as_dev_stdout(tmp_path):
    reader, writer = os.pipe()
    (tmp_path / "out").symlink_to(f"/dev/fd/{writer}")
    with replacing(tmp_path / "out") as stream:
        stream.write(b"piped")
    assert os.read(reader, 10) == b"piped"
    os.close(reader)
    os.close(writer)


def test_a_lock_excludes_others_until_it_is_freed(tmp_path):
    with locked(tmp_path / "lock"), pytest.raises(BlockingIOError):
        locked(tmp_path / "lock", wait=False).__enter__()
    with locked(tmp_path / "lock", wait=False):
        pass
