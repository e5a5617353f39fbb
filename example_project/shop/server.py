"""The shop as a web site on loopback."""

from __future__ import annotations

from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from . import Shop


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass


class _Server(WSGIServer):
    request_queue_size = 64


def server_for(shop: Shop, port: int = 0) -> WSGIServer:
    """Return a server that is not yet serving. Port 0 takes any free one."""

    def application(environ, start_response):
        html = shop.page(environ["PATH_INFO"])
        status = "200 OK" if html else "404 Not Found"
        start_response(status, [("Content-Type", "text/html; charset=utf-8")])
        return [(html or status).encode()]

    return make_server("127.0.0.1", port, application, _Server, _QuietHandler)
