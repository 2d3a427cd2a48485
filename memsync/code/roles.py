"""What a file is for, judged by its path."""

import re

_TESTS = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|e2e|integration.tests|bench(es|marks?)?)/"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$|([._-](test|spec|bench)|[a-z]Tests?)\.\w+$"
)
_ASIDES = re.compile(
    r"(^|/)(examples?|samples?|docs?|demos?|vendor|third.party|(__)?(fixtures|mocks)(__)?)/"
    r"|\.(d\.[cm]?ts|pyi)$"
)


def is_test(path: str) -> bool:
    return bool(_TESTS.search(path))


def is_aside(path: str) -> bool:
    """Examples, stubs and other people's code."""
    return bool(_ASIDES.search(path))
