"""Cuts a document into the passages to embed. A change here changes the vectors' keys."""

from memsync.search.documents import Document

LENGTH = 900  # characters, which in English stay within the model's tokens
MAX_PASSAGES = 4
HEADING_LENGTH = 160


def passages(document: Document) -> list[str]:
    """Returns a few stretches of the text, each under its title, spread out if it is long."""
    heading = " ".join(f"{document.title} {document.labels}"[:HEADING_LENGTH].split())
    text = " ".join(document.text.split())
    count = min(MAX_PASSAGES, max(1, -(-len(text) // LENGTH)))
    found = []
    for number in range(count):
        start = _word_start(text, len(text) * number // count)
        end = _word_start(text, min(start + LENGTH, len(text) * (number + 1) // count))
        passage = f"{heading} {text[start:end]}".strip()
        found.append(passage.encode(errors="replace").decode().replace("\0", " "))
    return [passage for passage in found if passage]


def _word_start(text: str, at: int) -> int:
    """Moves an offset to the start of the next word, if one is near."""
    return (at and text.find(" ", at - 1, at + 30) + 1) or at
