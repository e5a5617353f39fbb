"""Serve the example shop until Ctrl-C."""

from argparse import ArgumentParser
from contextlib import suppress

from . import DESIGNS, Shop
from .server import ShopServer

parser = ArgumentParser(prog="python -m shop", description=__doc__)
parser.add_argument("--design", choices=DESIGNS, default="classic")
parser.add_argument("--port", type=int, default=8000)
options = parser.parse_args()

with ShopServer(Shop(design=options.design), options.port) as server, suppress(KeyboardInterrupt):
    print(f"The shop is at {server.url}/catalogue/page-1")
    server.serve_forever()
