import subprocess
import sys

import pytest

from memsync.code.languages import LANGUAGES, language_of


@pytest.mark.parametrize(
    ("path", "name"),
    [("a/b.py", "python"), ("A.TSX", "tsx"), ("a.d.ts", "typescript"), ("a.R", "r")],
)
def test_a_suffix_in_any_letter_case_names_the_language(path, name):
    assert language_of(path).name == name


@pytest.mark.parametrize("path", ["go", "a.py/README", "a.md", "a.", ""])
def test_other_paths_have_no_language(path):
    assert language_of(path) is None


def test_there_are_thirty_languages_and_no_suffix_has_two():
    suffixes = [suffix for language in LANGUAGES for suffix in language.suffixes.split()]
    assert len(suffixes) == len(set(suffixes))
    assert len({language.name for language in LANGUAGES} - {"tsx"}) >= 30


def test_listing_and_reading_files_loads_no_parser():
    code = "import sys, memsync.code.languages, memsync.code.sources; print(*sys.modules)"
    assert "tree_sitter" not in subprocess.check_output([sys.executable, "-c", code], text=True)
