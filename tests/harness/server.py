"""A web site on loopback, whose pages a test can change at any time."""

import sys
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Reply:
    body: str | bytes
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)


@dataclass
class Visit:
    method: str
    path: str
    headers: dict


class Site(ThreadingHTTPServer):
    """Serves ``pages`` inside a ``with`` block, and keeps each request in ``visits``.

    ``pages`` is a dict by path, or a function of the path. A page is HTML text or a
    ``Reply``; a missing one is a 404. Each ``Site`` is a domain of its own.
    """

    request_queue_size = 128

    def __init__(self, pages=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = {} if pages is None else pages
        self.visits = []
        self.domain = f"127.0.0.1:{self.server_port}"

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def url(self, path="/"):
        return f"http://{self.domain}{path}"

    @property
    def paths(self):
        return [visit.path for visit in self.visits]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a crawl that was stopped
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.visits.append(Visit(self.command, self.path, dict(self.headers)))
        reply = (site.pages if callable(site.pages) else site.pages.get)(self.path)
        if not isinstance(reply, Reply):
            reply = Reply("Not found", 404) if reply is None else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(body)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass
