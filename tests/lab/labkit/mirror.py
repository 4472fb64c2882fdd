"""A release mirror, channel server, RPM repository or image registry on the lab's network.

It also acts as an HTTPS proxy that answers for upstream's hosts by itself, so that the default
download URL can be tried although the lab has no route out.
"""

from __future__ import annotations

import base64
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

UPSTREAM_HOSTS = ("github.com", "update.rke2.io", "update.k3s.io")


@dataclass
class Mirror:
    """`channels` gives the release that each names."""

    url: str = ""
    ca_file: Path = AUTHORITY / "tls/server-ca.crt"
    downloads: list[str] = field(default_factory=list)
    channels: dict[str, str] = field(default_factory=dict)


@contextmanager
def serving(folders: Mapping[str, Path], login: str = "") -> Iterator[Mirror]:
    """Serve each folder under its URL path. With a `login`, as USER:PASSWORD, it does so over HTTPS."""
    mirror = Mirror()
    names = [*UPSTREAM_HOSTS, SWITCH_ADDRESS]
    authority.certify(AUTHORITY / "mirror", "mirror", signer=AUTHORITY / "tls/server-ca", hosts=names)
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
            if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
                self.send_error(401)
                return
            if parent.endswith("/channels") and name in mirror.channels:
                self.send_response(302)
                self.send_header("Location", f"https://{UPSTREAM_HOSTS[0]}/releases/tag/{mirror.channels[name]}")
                self.end_headers()
                return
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
    if login:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    mirror.url = f"{'https' if login else 'http'}://{SWITCH_ADDRESS}:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield mirror
    finally:
        server.shutdown()
        server.server_close()
