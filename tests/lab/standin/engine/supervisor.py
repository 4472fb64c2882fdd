"""Port 9345, where agents fetch their credentials, and the balancers in front of the apiservers."""

from __future__ import annotations

import contextlib
import http.server
import json
import socket
import ssl
import threading
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import datastore, pki
from .build import SUPERVISOR_PORT
from .config import Config
from .support import request, until, write

# Upstream learns them from the endpoints of the `kubernetes` Service.
SERVERS = Path("/etc/lab-servers.json")


def known(kind: str) -> list[str]:
    """The addresses of the `apiservers`, or of etcd's `members`."""
    return list(json.loads(SERVERS.read_text())[kind])


def serve(config: Config) -> None:
    servers = known("apiservers")
    if not config.has_apiserver:
        _balance(servers)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if asked["token"] != config.values["token"]:
                self.send_error(401)
                return
            name, address = asked["name"], self.client_address[0]
            try:
                if self.path.startswith("/db/"):
                    answer = datastore.answer(config, self.path[4:], name, address)
                else:
                    answer = {"files": pki.node_credentials(config, name, address), "servers": servers}
            except OSError:
                self.send_error(503)
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(config.tls / "dynamic-cert.crt", config.tls / "dynamic-cert.key")
    server = http.server.ThreadingHTTPServer(("", SUPERVISOR_PORT), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def join(config: Config) -> dict[str, Any]:
    """Fetch this agent's credentials from any server that it knows, and start balancing over the servers."""
    record = config.agent / "etc/rke2-agent-load-balancer.json"
    candidates = [urllib.parse.urlsplit(config.values["server"]).hostname]
    candidates += json.loads(record.read_text()) if record.exists() else []
    # As with upstream's short tokens, the first contact is taken on trust.
    trusting = ssl._create_unverified_context()

    def ask() -> Any:
        candidates.append(candidates.pop(0))
        body = {"token": config.values["token"], "name": config.name}
        return request(f"https://{candidates[-1]}:{SUPERVISOR_PORT}/v1-rke2/config", trusting, body)

    answer = until("a server's supervisor", ask)
    write(record, json.dumps(answer["servers"]))
    _balance(answer["servers"])
    return dict(answer["files"])


def _balance(servers: Sequence[str]) -> None:
    listener = socket.create_server(("127.0.0.1", 6443))

    def accept() -> None:
        while True:
            client = listener.accept()[0]
            threading.Thread(target=_connect, args=(client, servers), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def _connect(client: socket.socket, servers: Sequence[str]) -> None:
    with client:
        for server in servers:
            with contextlib.suppress(OSError), socket.create_connection((server, 6443), timeout=1) as upstream:
                upstream.settimeout(None)
                threading.Thread(target=_copy, args=(client, upstream), daemon=True).start()
                _copy(upstream, client)
                return


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
