"""A dashboard for tests, and a client that sends exactly what it is told to."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from memsync.daemon import chores
from memsync.dashboard import server


class Client:
    def __init__(self, url):
        self.url, self.port, self.token = url, urlsplit(url).port, url.partition("#token=")[2]

    @contextmanager
    def opened(self, method, path, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            data = json.dumps(body).encode() if isinstance(body, dict) else body
            connection.request(method, path, data, {k: v for k, v in headers.items() if v})
            yield connection.getresponse()

    def ask(self, method, path, body=None, status=200, **headers):
        with self.opened(method, path, body, **headers) as response:
            answer = json.load(response)
        assert response.status == status, answer
        if status == 200:
            return answer
        assert answer["error"]["message"] and answer["error"]["hint"]
        return answer["error"]["code"]

    def get(self, route, expect=200, **parameters):
        return self.ask("GET", f"/api/{route}?{urlencode(parameters)}", status=expect)

    def post(self, route, expect=200, **fields):
        return self.ask("POST", f"/api/{route}", fields, expect)


@contextmanager
def served(person):
    """In this process, with no daemon."""
    with person.acting():
        client = Client(chores.serve(str(person.repo), 0))
    try:
        yield client
    finally:
        server.stop(person.repo)
