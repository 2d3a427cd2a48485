import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from memsync.errors import MemsyncError
from memsync.search.download import FILES, REVISION, download
from memsync.search.model import Model, is_latin_script

WHOLE = sum(file.size for file in FILES)


@pytest.fixture
def hub(model, monkeypatch):
    """A mirror on loopback, which serves the real files and notes what it is asked."""

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.partition(REVISION + "/")[2]
            self.data = server.change((model.folder / name).read_bytes())
            self.send_response(200)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", f'"{len(self.data)}"')
            self.send_header("Content-Length", str(len(self.data)))
            self.end_headers()

        def do_GET(self):
            server.asked.append(self.path.rpartition(REVISION + "/")[2])
            self.do_HEAD()
            self.wfile.write(self.data)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.asked, server.change = [], bytes
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    yield server
    server.shutdown()
    server.server_close()


def quiet(doing, count):
    pass


def test_a_vector_does_not_depend_on_its_batch(model):
    texts = ["Use UTC.", "word " * 5000, "", "lone \ud800 surrogate", "Deploy on Tuesdays only."]
    together = model.embed(texts)
    assert np.allclose(together, [model.embed([text])[0] for text in texts], atol=1e-5)
    assert np.allclose(np.linalg.norm(together, axis=1), 1, atol=1e-4)
    assert model.embed([]).shape == (0, 384) and Model(model.folder).is_loaded


def test_only_text_in_latin_letters_is_understood():
    assert is_latin_script("café retry 锁")
    assert not any(map(is_latin_script, ["数据库 db", "повтор", "1234", ""]))


def test_an_interrupted_download_is_absent_and_then_goes_on(hub, model, tmp_path):
    def interrupt(doing, count):
        if count > WHOLE // 2:
            raise KeyboardInterrupt

    fresh, seen = Model(tmp_path / "model"), []
    with pytest.raises(KeyboardInterrupt):
        download(fresh.folder, interrupt)
    assert not fresh.is_present
    download(fresh.folder, lambda doing, count: seen.append((count, doing.total)))
    assert len(hub.asked) == len(FILES) + 1 and seen[-1] == (FILES[-1].size,) * 2
    assert fresh.is_present and fresh.fingerprint == model.fingerprint


def test_two_processes_download_once_and_print_nothing(hub, tmp_path):
    program = (
        "import sys, pathlib; from memsync.search.model import Model; "
        "from memsync.search.download import download; folder = pathlib.Path(sys.argv[1]); "
        "download(folder, lambda *_: 0); Model(folder).embed(['a'])"
    )
    command = [sys.executable, "-c", program, tmp_path / "model"]
    both = [subprocess.Popen(command, stdout=-1, stderr=-1) for _ in range(2)]
    assert [(*each.communicate(), each.returncode) for each in both] == [(b"", b"", 0)] * 2
    assert hub.asked == [file.name for file in FILES]


def test_a_file_that_is_not_the_models_is_refused(hub, tmp_path):
    hub.change = bytes.upper
    with pytest.raises(MemsyncError, match="wrong checksum"):
        download(tmp_path, quiet)
    assert [path.name for path in tmp_path.iterdir()] == ["lock"]


def test_a_hub_out_of_reach_is_an_error_with_a_way_out(tmp_path, monkeypatch, capfd):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(MemsyncError) as raised:
            download(tmp_path, quiet)
    assert raised.value.code == "download_failed" and "MEMSYNC_MODEL" in raised.value.hint
    assert capfd.readouterr() == ("", "")


def test_a_damaged_model_is_an_error_and_downloading_mends_it(hub, tmp_path, capfd):
    mine = Model(tmp_path)
    download(tmp_path, quiet)
    (tmp_path / FILES[-1].name).write_bytes(b"not a model")
    with pytest.raises(MemsyncError, match="cannot load the model"):
        mine.load()
    download(tmp_path, quiet)
    assert len(hub.asked) == len(FILES) + 1 and capfd.readouterr() == ("", "")
    assert (tmp_path / FILES[-1].name).stat().st_size == FILES[-1].size
