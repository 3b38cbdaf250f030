"""A proxy before a real server, through which a test injects faults or replays recorded answers."""

import json
import threading
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DROP = object()
"""What a handler returns to close the connection without an answer."""


@dataclass
class Request:
    method: str
    path: str
    content: bytes
    forward: Callable
    """Sends the request on, with other content if that is given; returns the status and the body."""

    @property
    def endpoint(self):
        return urlsplit(self.path).path.rpartition("/")[2]

    @property
    def lines(self):
        return [json.loads(line) for line in self.content.splitlines()]


@contextmanager
def proxied(server, handle):
    """The server behind `handle(request)`, which returns a status and a body, DROP, or None to pass it on."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            content = self.rfile.read(int(self.headers.get("content-length", 0)))
            kept = {name: self.headers[name] for name in ("accept", "content-type") if name in self.headers}

            def forward(other=None):
                return server.send(self.command, self.path, other or content or None, kept)

            outcome = handle(Request(self.command, self.path, content, forward)) or forward()
            if outcome is DROP:
                return
            body = json.dumps(outcome[1]).encode()
            self.send_response(outcome[0])
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            if not server.is_opensearch:
                self.send_header("x-elastic-product", "Elasticsearch")
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_DELETE = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield replace(server, url=f"http://127.0.0.1:{proxy.server_port}")
        finally:
            proxy.shutdown()
