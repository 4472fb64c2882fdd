"""A release mirror, or image registry, on the lab's network.

It also acts as an HTTPS proxy that answers for upstream's host by itself, so that the default
download URL can be tried although the lab has no route out.
"""

from __future__ import annotations

import http.server
import shutil
import ssl
import threading
import urllib.parse
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from . import authority, network, oci
from .places import AUTHORITY, SWITCH_ADDRESS

UPSTREAM_HOST = "github.com"


@dataclass
class Mirror:
    url: str = ""
    ca_file: Path = AUTHORITY / "tls/server-ca.crt"
    downloads: list[str] = field(default_factory=list)


@contextmanager
def serving(folders: Mapping[str, Path]) -> Iterator[Mirror]:
    """Serve each folder under its URL path."""
    mirror = Mirror()
    authority.certify(AUTHORITY / "mirror", "mirror", signer=AUTHORITY / "tls/server-ca", hosts=[UPSTREAM_HOST])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(AUTHORITY / "mirror.crt", AUTHORITY / "mirror.key")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_CONNECT(self) -> None:
            self.send_response(200)
            self.end_headers()
            with tls.wrap_socket(self.connection, server_side=True) as tunnel:
                Handler(tunnel, self.client_address, self.server)

        def do_GET(self) -> None:
            # Upstream reads a literal "+" as a space.
            parent, _, name = urllib.parse.unquote_plus(self.path.partition("?")[0]).rpartition("/")
            if parent not in folders or not (folders[parent] / name).is_file():
                self.send_error(404)
                return
            self.send_response(200)
            if parent.endswith("/manifests"):
                self.send_header("Content-Type", f"{oci.MEDIA}.manifest.v1+json")
            self.send_header("Content-Length", str((folders[parent] / name).stat().st_size))
            self.end_headers()
            if self.command == "GET":
                mirror.downloads.append(name)
                with (folders[parent] / name).open("rb") as file:
                    shutil.copyfileobj(file, self.wfile)

        def do_HEAD(self) -> None:
            self.do_GET()

    with network.inside():
        server = http.server.ThreadingHTTPServer((SWITCH_ADDRESS, 0), Handler)
    mirror.url = f"http://{SWITCH_ADDRESS}:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield mirror
    finally:
        server.shutdown()
        server.server_close()
