"""A stand-in for an OpenAI-compatible server, on 127.0.0.1."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-made-up-for-this-test"


def says(content, finish_reason="stop", model="served"):
    message = {"role": "assistant", "content": content}
    return 200, {
        "model": model,
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": message}],
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        self.send(200, {"data": self.server.models})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        self.server.peers.append(self.client_address)
        self.send(*self.server.answer(len(self.server.requests)))

    def send(self, status, body):
        content = json.dumps(body).encode()
        with contextlib.suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Retry-After-Ms", "1")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(content)
            self.wfile.flush()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    """Its `answer` is given the number of the request, from 1, and returns a status and a body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.address = f"http://127.0.0.1:{running.server_port}/v1"
        running.requests = []
        running.peers = []
        running.models = []
        running.answer = lambda _: says("[keep]")
        running.handle_error = lambda *_: None
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def server(monkeypatch):
    """The server that the environment names."""
    with serving() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.address)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield running
