"""How many tokens a text takes, erring high, with no vocabulary and no loop over the text.

Tokens start where one kind of character meets another, and inside words whose letters seldom
meet. So each pair of neighbouring bytes has a cost, and a text costs their sum.
"""

from __future__ import annotations

import zlib

_UNIT = 32  # costs are in 32nds of a token

# After these come all other ASCII, and then all other bytes.
_KINDS = (
    b"\n",
    b" ",
    b"\t\r",
    b"0123456789",
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    b"e",
    b"aiou",
    b"tnrs",
    b"cdlmp",
    b"bfghwy",
    b"jkqvxz",
    b"_.",
    b"([{",
    b"'\"`)]},;:",
)

# A row for the kind of the first byte, and a column for that of the second. Fitted by linear
# programming to the higher count of cl100k_base and o200k_base, with a heavy price on falling
# short, over code in eight languages, prose in 27, and hashes, numbers and white space.
_PAIRS = """
     1 30 15 32 34 32 26 41 32 32 64 32  8  0 32  0
    47  1 32 48  0 14 13 10 12 14 33 64 13 21 29  0
    16  8 11 32 11 32  0 32 32 32 32 32 32 54 64  0
    39 20 32 11 64 32 32 42 32 41 64 15 24 32 14  0
    16 16 32 64  5  0  8 10  3 12 31 29 32 32 43 32
    29 11 32  0  8 52 12  0  0 14  0  0  0 27 13 24
    44 38 32 32 25  0  5  1  7  0 13 32  0 60 24  0
    35 11 32 34 14  3  8  3  8  4 21 23  0 32  5 64
    52  0 32 55  3  0  4  1  2  8  9 12 27 35 15  0
    16  1 32 54 19  9  0  2 12  3 64 40 31 28 20 51
    16 43 32 32 54  0  5 15  5  6 64  0  3 32 30  0
    19 61 32 50 10 28  2  2  5  0  5  7 15 12  8  0
     0 16 32 27  6  0 14 32 34 17 60 22 16 20 35  0
    15 11 32 32 17 32 33 26  2 16 28 22 45  0 18  0
    13 10 32 54 33  0 15 53 21 32  8 22 32  4  0  0
    16  0 32 32 32 32 32 64 64 64 32 32 32 32 32  0
"""

# Beyond ASCII a character also costs by its first byte, which tells its script.
_SCRIPTS = (
    (range(0xC2, 0xE0), 64),  # a token for each byte, unless a later row knows better
    (range(0xE0, 0xF0), 96),
    (range(0xF0, 0xF5), 106),  # mostly emoji, whose first two bytes are one token
    (range(0xC2, 0xC6), 42),  # Latin with accents
    (range(0xCE, 0xD0), 39),  # Greek
    (range(0xD0, 0xD2), 24),  # Cyrillic
    (range(0xD7, 0xDA), 42),  # Hebrew and Arabic
    (range(0xE0, 0xE1), 71),  # the scripts of India, and Thai
    (range(0xE2, 0xE3), 80),  # dashes, arrows, boxes and symbols
    (range(0xE3, 0xE4), 39),  # kana
    (range(0xE4, 0xEA), 55),  # Han
    (range(0xEA, 0xEE), 48),  # Hangul
)

_kinds = {byte: kind for kind, members in enumerate(_KINDS) for byte in members}
_scripts = {byte: cost for firsts, cost in _SCRIPTS for byte in firsts}
_KIND_OF = bytes(_kinds.get(byte, 14 if byte < 128 else 15) for byte in range(256))
_PAIR_COST = bytes(map(int, _PAIRS.split()))
_SCRIPT_COST = bytes(_scripts.get(byte, 0) for byte in range(256))


def estimate(text: str) -> int:
    """Pieces that end in a newline never cost more together than apart."""
    data = text.encode(errors="surrogatepass")
    # As one long number, a shift puts each byte's kind beside the next one's. The zero that is
    # shifted in is a line end, so a text starts as it would after another.
    kinds = int.from_bytes(data.translate(_KIND_OF))
    cost = _sum((kinds >> 8 << 4 | kinds).to_bytes(len(data)).translate(_PAIR_COST))
    if len(data) != len(text):
        cost += _sum(data.translate(_SCRIPT_COST))
    return -(-cost // _UNIT)


def _sum(costs: bytes) -> int:
    """Adler-32's low half is a sum, exact below 65,521 and far quicker than `sum`."""
    total = 0
    for start in range(0, len(costs), 512):
        total += zlib.adler32(costs[start : start + 512], 0) & 0xFFFF
    return total
