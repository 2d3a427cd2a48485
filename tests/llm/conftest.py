import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import length_hint

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["content-length"]))
        server.bodies.append(body)
        server.seen.append(f"{self.path}\n{self.headers}")
        step = server.steps.pop(0) if server.steps[1:] else server.steps[0]
        step = step(body.decode()) if callable(step) else step
        if step is None:
            server.ended.wait()
            return
        if not isinstance(step, tuple):
            step = server.reply(step)
        status, data, headers = step
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": length_hint(data)}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            for chunk in [data] if isinstance(data, bytes) else data:
                self.wfile.write(chunk)
                if chunk is not data and server.ended.wait(0.05):
                    break

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Speaks both APIs on loopback. It takes its steps in turn, and repeats the last.

    A step is what the model says, a status with a body and headers, None for silence, or a
    function of the request that gives one of those. A body may be chunks, which trickle.
    """

    def __init__(self, person):
        super().__init__(("127.0.0.1", 0), Handler)
        self.person, self.bodies, self.seen, self.ended = person, [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def configure(self, provider, **more):
        self.provider = provider
        url = self.url + "/v1" * (provider == "openai")
        values = {"provider": provider, "model": "tiny", "url": url} | more
        lines = (f"llm.{name} = {json.dumps(value)}\n" for name, value in values.items())
        (self.person.home / "config.toml").write_text("".join(lines))

    def says(self, *steps):
        self.steps = [*steps]

    def reply(self, said, cut=False):
        text = said if isinstance(said, str) else json.dumps({"entries": said})
        if self.provider == "anthropic":
            reason = "max_tokens" if cut else "end_turn"
            body = {"content": [{"type": "text", "text": text}], "stop_reason": reason}
        else:
            reason = "length" if cut else "stop"
            body = {"choices": [{"message": {"content": text}, "finish_reason": reason}]}
        return 200, json.dumps(body).encode(), {}


@contextmanager
def mock_model(person):
    server = Server(person)
    server.configure("openai")
    server.says([])
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.ended.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def llm(ana, monkeypatch):
    monkeypatch.setattr("memsync.llm.client.FIRST_PAUSE", 0)
    with mock_model(ana) as server:
        yield server
