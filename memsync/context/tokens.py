"""Estimates how many tokens a text takes, erring high, with no vocabulary and no Python loop.

Tokens start where one kind of character meets another, and inside words whose letters seldom meet.
So each pair of neighbouring bytes has a cost, and a text costs their sum.

On code that is about a tenth too high. It falls short where words are rarer than they look: in
random letters, in Dutch or Indonesian, and by some tens of tokens in a few short texts.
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
    b"aeiou",
    b"tnrs",
    b"cdlmp",
    b"bfghwy",
    b"jkqvxz",
    b"_.",
    b"([{'\"`",
    b")]},;:",
    b"-=*#/",
)

# A row for the kind of the first byte, and a column for that of the second. Fitted to the higher
# count of cl100k_base and o200k_base by least squares, with a heavy price on falling short, over
# code in nine languages, prose in 28, and hashes, numbers and white space.
_PAIRS = """
     1 36 16 34 64 12 42 16 14 44 54 39 38 19 28  0
    48  2 31 46  0  5  0 17  7 60 43 17  0 20 33  0
    11 10 11 26 37 31 18 35 34 27 50 49 41 32 28  0
    13 21 29 11 64 40 36 46 53 54 17 26 47 16 25  0
    54  4 34 64  9  2 11 17  0 20 30 22 42 44 40  6
    43 22 32  0 13  3  2  0  5  9 13 28 36 19 10 19
    52 16 29 52 15  6  1 12  0 26 14  4 35 12 14 33
    51 15 32 56 20  5  0  3 15 13  9 19 25 21 11 23
    33  0 29 30 27  6 10  1  8 26 22 23 24 28 29  0
    29 60 32 34 31  7 20 18 21 61  0 29 10  9 35 26
    21 19 32 45  1 20 13  2  8  8 11 18 26 64 42  0
     2 15 43 26 26 32 32 25 15  6 24 10 15 30  4  0
     0 11 58 17 25 37 33 34 29 34 22 38  2 22 30  0
    32 10 34 15 45 28 36 19 21 23 45  2 26  9 12  0
     6  2 30 24 14 27 48 33 15 25 21 11 29 35 32  0
    24  0 32 32 32 29 64 31 52 42 31 31 35 37 38  0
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


def estimate_tokens(text: str) -> int:
    """Estimates a text's tokens. Pieces that end in a newline never cost more joined than apart."""
    data = text.encode(errors="surrogatepass")
    # As one long number, a shift puts each byte's kind beside the next one's. The zero that is
    # shifted in is a line end, so a text starts as it would after another.
    kinds = int.from_bytes(data.translate(_KIND_OF))
    cost = _sum((kinds >> 8 << 4 | kinds).to_bytes(len(data)).translate(_PAIR_COST))
    if len(data) != len(text):
        cost += _sum(data.translate(_SCRIPT_COST))
    return -(-cost // _UNIT)


def _sum(costs: bytes) -> int:
    """Adds up bytes with Adler-32, whose low half is their sum below 65,521. `sum` is slower."""
    total = 0
    for start in range(0, len(costs), 512):
        total += zlib.adler32(costs[start : start + 512], 0) & 0xFFFF
    return total
