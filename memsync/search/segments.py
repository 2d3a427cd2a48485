"""Stores the bulk of a text index in tantivy. A folder is written once and then only read."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

import tantivy
from tantivy import DocAddress, FieldType, Occur, Query

from memsync.search.scoring import Row

WRITER_MEMORY = 24_000_000
FIRST_PAGE = 256
_MATCH_ALL = "*"  # a filter that every document has

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
    .add_text_field("filter", tokenizer_name="raw", index_option="basic")
    .add_text_field("term", tokenizer_name="whitespace", index_option="basic")
    # Those of its terms that are only in its title or labels.
    .add_text_field("beside", tokenizer_name="whitespace", index_option="basic")
    .add_text_field("impact", tokenizer_name="whitespace", index_option="basic")  # "term:impact"
    .add_unsigned_field("size", fast=True)
    .add_unsigned_field("order", fast=True)  # the start of the id, to sort ties without reading it
    .build()
)


def write(folder: Path, base: Path | None, rows: Iterable[tuple[str, Row | None]]) -> None:
    """Make `folder` hold what `base` does, with `rows` put in or, where None, taken out."""
    folder.mkdir(mode=0o700)
    if base:
        _share_files(base, folder)
    index = tantivy.Index(_SCHEMA, str(folder))
    index.config_reader("manual")
    before = index.searcher()
    writer = index.writer(WRITER_MEMORY, 1)
    try:
        added = set()
        for name, row in rows:
            # tantivy keeps every delete in memory, even one that matches nothing.
            if name in added or (base and before.doc_freq("id", name)):
                writer.delete_documents_by_term("id", name)
            if row:
                added.add(name)
                document = _document(name, row)
                try:
                    writer.add_document(document)
                except ValueError:
                    writer.commit()  # says why the writing thread stopped
                    raise
        writer.commit()
    except BaseException:
        with suppress(ValueError):
            writer.wait_merging_threads()
        raise
    writer.wait_merging_threads()


def _share_files(base: Path, folder: Path) -> None:
    # tantivy replaces files and never changes one, so links leave `base` as it was.
    for name in os.listdir(base):
        if not name.endswith(".lock"):
            try:
                os.link(base / name, folder / name)
            except OSError:
                import shutil  # noqa: PLC0415 (heavy, and seldom needed)

                shutil.copyfile(base / name, folder / name)


def _document(name: str, row: Row) -> tantivy.Document:
    impacts, size, filters = row
    terms = list(impacts)
    document = tantivy.Document()
    document.add_text("id", name)
    document.add_text("filter", _MATCH_ALL)
    for value in filters:
        document.add_text("filter", _filter_term(value))
    document.add_text("term", " ".join(terms))
    document.add_text("beside", " ".join(terms[size:]))
    document.add_text("impact", " ".join([term + _SUFFIXES[n] for term, n in impacts.items()]))
    document.add_unsigned("size", size)
    document.add_unsigned("order", int.from_bytes(name.encode()[:8].ljust(8, b"\0")))
    return document


_SUFFIXES = [f":{impact}" for impact in range(64)]


def _filter_term(value: str) -> str:
    if len(value) <= 200 and value.isprintable():
        return "=" + value
    import hashlib  # noqa: PLC0415 (heavy, and seldom needed)

    return "#" + hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()


def _term(field: str, term: str) -> Query:
    return Query.term_query(_SCHEMA, field, term, "basic")


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _scoring(query: Query, score: int) -> Query:
    return Query.const_score_query(query, score)


def open_searcher(folder: Path) -> tantivy.Searcher:
    """Opens a folder for reading. The searcher still works after the files are deleted.

    Even to read, tantivy makes a lock file in the folder. Where it may not, it is shown a
    temporary folder of links to the files.
    """
    with suppress(ValueError):
        return tantivy.Index.open(str(folder)).searcher()
    from tempfile import TemporaryDirectory  # noqa: PLC0415 (heavy, and seldom needed)

    with TemporaryDirectory(prefix="memsync-") as links:
        for name in os.listdir(folder):
            if not name.endswith(".lock"):
                os.symlink(os.path.abspath(folder / name), os.path.join(links, name))
        return tantivy.Index.open(links).searcher()


class Segments:
    """Reads through a searcher as if the `hidden` ids were not there."""

    def __init__(self, searcher: tantivy.Searcher, hidden: Iterable[str]) -> None:
        self._searcher = searcher
        held = [name for name in hidden if searcher.doc_freq("id", name)]
        self._hidden = Query.term_set_query(_SCHEMA, "id", held) if held else None
        self.total = searcher.num_docs - (self._count(self._hidden) if self._hidden else 0)
        self._all_live = searcher.doc_freq("filter", _MATCH_ALL) == self.total
        self._holders: dict[str, int] = {}

    def hiding(self, hidden: Iterable[str]) -> "Segments":
        """Returns the same segments with these ids hidden instead."""
        return Segments(self._searcher, hidden)

    def holders(self, term: str) -> int:
        """Counts the live documents with a term. tantivy's own figure includes deleted ones."""
        count = self._searcher.doc_freq("term", term)
        if self._all_live or not count:
            return count
        if term not in self._holders:
            self._holders[term] = self._count(self._live(_term("term", term), []))
        return self._holders[term]

    def scored(
        self, rarities: Mapping[str, int], require: Sequence[Sequence[str]]
    ) -> Iterator[tuple[int, str]]:
        """Yields (-score, id) for each match, in order."""
        matches = _any(
            _scoring(_term("impact", name), rarity * int(name.rpartition(":")[2]))
            for term, rarity in rarities.items()
            for name, _ in self._searcher.terms_with_prefix("impact", term + ":")
        )
        filters = [_any(_term("filter", _filter_term(f)) for f in group) for group in require]
        for score, name, _ in self._ranked(self._live(matches, filters), 1):
            yield -score, name

    def overlapping(
        self, terms: Iterable[str], least: int, sizes: range
    ) -> Iterator[tuple[int, str, int]]:
        """Yields (-shared terms, id, size) for texts of such a size that share `least` or more."""
        points = (("term", 1), ("beside", -1))
        matches = _any(_scoring(_term(field, t), point) for t in terms for field, point in points)
        sized = Query.range_query(_SCHEMA, "size", FieldType.Unsigned, sizes[0], sizes[-1])
        for shared, name, address in self._ranked(self._live(matches, [sized]), least):
            yield -shared, name, int(self._searcher.fast_field_values("size", [address])[0] or 0)

    def _live(self, query: Query, filters: Sequence[Query]) -> Query:
        clauses = [(Occur.Must, _scoring(each, 0)) for each in filters]
        if self._hidden:
            clauses.append((Occur.MustNot, self._hidden))
        return Query.boolean_query([(Occur.Must, query), *clauses]) if clauses else query

    def _count(self, query: Query) -> int:
        count: int = self._searcher.search(query, 1, count=True).count  # type: ignore[attr-defined]
        return count

    def _ranked(self, query: Query, least: int) -> Iterator[tuple[int, str, DocAddress]]:
        """Yields hits by score and then id. tantivy may cut a tie, so only whole ties count."""
        page, done, given = FIRST_PAGE, 0, 0
        while True:
            hits = self._searcher.search(query, page, count=False).hits
            cut = hits[-1][0] if len(hits) == page else None
            for score, group in groupby(hits[done:], itemgetter(0)):
                if score < least:
                    return
                tie = list(map(itemgetter(1), group))
                if score == cut:
                    if page == FIRST_PAGE:
                        for hit in self._start_of_tie(query, int(score), tie):
                            given += 1
                            yield hit
                    break
                for name, address in islice(self._by_id(tie), given, None):
                    yield int(score), name, address
                done, given = done + len(tie), 0
            if cut is None:
                return
            page = min(page * 64, self._searcher.num_docs + 1)

    def _start_of_tie(
        self, query: Query, score: int, sample: list[DocAddress]
    ) -> Iterator[tuple[int, str, DocAddress]]:
        """Yields the lowest ids of a tie that may be huge, so the rest is seldom fetched."""
        orders = sorted(int(n or 0) for n in self._searcher.fast_field_values("order", sample))
        bound = orders[min(len(orders) - 1, FIRST_PAGE // 16)]
        if bound < orders[-1]:
            low = Query.range_query(_SCHEMA, "order", FieldType.Unsigned, 0, bound)
            narrowed = query.and_must_match(_scoring(low, 0))
            yield from (hit for hit in self._ranked(narrowed, score) if hit[0] == score)

    def _by_id(self, tie: list[DocAddress]) -> Iterator[tuple[str, DocAddress]]:
        runs: Iterable[Iterable[DocAddress]] = [tie]
        if len(tie) > 4:
            orders = self._searcher.fast_field_values("order", tie)
            places = sorted(range(len(tie)), key=orders.__getitem__)  # type: ignore[arg-type]
            runs = (map(tie.__getitem__, run) for _, run in groupby(places, orders.__getitem__))
        for run in runs:
            yield from sorted([(self._searcher.doc(at)["id"][0], at) for at in run])
