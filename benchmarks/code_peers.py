"""The tools that the index is measured beside, each installed in an environment of its own."""

import json
import subprocess
import sys

from benchmarks.peers import HOME
from benchmarks.queries import Piece

# Its own chunks, search and ranking rules, but not the wrapper that keeps usage statistics.
_SEMBLE = """
import json, pathlib, sys, numpy
from semble.index.create import create_index_from_path
from semble.index.dense import load_model
from semble.search import search
from semble.types import ContentType

class NoModel:
    dim = 1
    def encode(self, texts, **_):
        return numpy.ones((len(texts), 1), numpy.float32)

try:
    model, alpha = load_model()[0], None
except Exception:
    model, alpha = NoModel(), 0.0  # which gives the vectors no weight
root = pathlib.Path(sys.argv[1]).resolve()
words, vectors, chunks, _ = create_index_from_path(
    root, model=model, content=(ContentType.CODE,), display_root=root
)
found = [
    [
        (hit.chunk.file_path, hit.chunk.start_line, hit.chunk.end_line, hit.chunk.content)
        for hit in search(query, model, vectors, words, chunks, 100, alpha=alpha)
    ]
    for query in json.load(sys.stdin)
]
print(json.dumps([alpha is None, found]))
"""

# RepoMap alone: aider's models, analytics and update check are never imported.
_AIDER = """
import json, pathlib, sys
from aider.repomap import RepoMap

class Surroundings:
    def read_text(self, path):
        return pathlib.Path(path).read_text(errors="replace")
    def token_count(self, text):
        return len(text) // 4
    def tool_output(self, *_, **__):
        pass
    tool_warning = tool_error = tool_output

root, listing = sys.argv[1:]
files = [f"{root}/{path}" for path, _ in json.loads(pathlib.Path(listing).read_text())]
mapper = RepoMap(4000, root, Surroundings(), Surroundings())
sys.exit(not mapper.get_repo_map([], files))
"""


def semble(copy, subjects):
    """Whether it had its model, and each subject's chunks, best first."""
    python = _installed("semble", "semble==0.7.*", "tokenizers==0.23.3")
    said = subprocess.check_output(
        [python, "-c", _SEMBLE, copy], input=json.dumps(subjects), text=True
    )
    has_model, found = json.loads(said)
    return has_model, [[Piece(*chunk) for chunk in chunks] for chunks in found]


def aider_map(copy, listing):
    """The command that maps the files in `listing`. It keeps its cache in `copy`."""
    return [_installed("aider", "aider-chat==0.86.*"), "-c", _AIDER, copy, listing]


def _installed(name, *wanted):
    python = HOME / name / "bin" / "python"
    if not (HOME / name / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", HOME / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", *wanted], check=True)
        (HOME / name / "ready").touch()
    return python
