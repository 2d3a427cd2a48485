import os
import random
import stat

import pytest

from memsync.errors import MemsyncError
from memsync.system.files import decode, encoding_of, locked, read_text, replacing
from memsync.words import size_name

TEXT = "# Café 日本語\n\nUse tabs, not spaces.\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_text_reads_the_same_however_it_was_saved_and_can_be_written_back(encoding, ending):
    data = ("\ufeff" + TEXT).replace("\n", ending).encode(encoding)
    assert decode(data, "f") == TEXT
    assert data.decode(codec := encoding_of(data, "f")).encode(codec) == data


def test_valid_utf8_comes_out_exactly_whatever_it_holds():
    chance = random.Random(1)
    anything = "".join(map(chr, chance.sample([*range(14, 0xD800), *range(0xE000, 0xFEFF)], 500)))
    pools = ["abc def \n\t", "{}();=,", "😀🚀✅", "数据库加锁", "éüñÃ©", "→≤—…│", "Привет", "ไทย"]
    pools += ["AbCdEF09+/v8", anything]
    texts = ["", "a", "# coding: cp1252\né\n", "var a=f(b);" * 5000 + "✅"]
    for _ in range(3000):
        pool = "".join(chance.sample(pools, chance.randint(1, 3)))
        texts.append("".join(chance.choices(pool, k=chance.choice([1, 2, 3, 5, 9, 20, 100, 3000]))))
    assert [text for text in texts if decode(text.encode(), "f") != text] == []


@pytest.mark.parametrize(
    "text", ["café", "Don’t use “npm” – 5 €.\n", '{"text": "Größe", "tags": ["a"]}', "x=f(1) # é\n"]
)
def test_windows_1252_is_read(text):
    assert decode(text.encode("cp1252"), "f") == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Use tabs.", TEXT, "Используйте pnpm, а не npm.\n" * 50])
def test_utf16_with_no_byte_order_mark_is_read_and_can_be_written_back(text, encoding):
    data = text.encode(encoding)
    assert decode(data, "f") == text and text.encode(encoding_of(data, "f")) == data


def test_a_stray_nul_costs_nothing_but_itself():
    assert decode(b"Use\0 tabs.\n\0", "f") == "Use tabs.\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Используйте pnpm, а не npm.".encode("cp1251"), "not in UTF-8"),
        ("# これは表です\n".encode("shift_jis"), "not in UTF-8"),
        ("数据库需要加锁，使用 pnpm。".encode("gbk"), "not in UTF-8"),
        (bytes(64), "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x10\0\0\0\x10\x08\x06\0\0\0", "binary"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(data, cause):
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
