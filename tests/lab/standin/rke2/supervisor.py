"""Port 9345, where agents fetch their credentials, and the agent's own balancer in front of the apiservers."""

from __future__ import annotations

import contextlib
import http.server
import json
import socket
import ssl
import threading
import urllib.parse
from collections.abc import Sequence
from typing import Any

from . import pki
from .config import Config
from .support import request, until, write


def serve(config: Config) -> None:
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if asked["token"] != config.values["token"]:
                self.send_error(401)
                return
            servers = json.loads((config.data / "server/db/etcd/founders.json").read_text())
            files = pki.node_credentials(config, asked["name"], self.client_address[0])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"files": files, "servers": list(servers.values())}).encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(config.tls / "serving-kube-apiserver.crt", config.tls / "serving-kube-apiserver.key")
    server = http.server.ThreadingHTTPServer(("", 9345), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def join(config: Config) -> dict[str, Any]:
    """Fetch this agent's credentials from any server that it knows, and start balancing over the servers."""
    known = config.agent / "etc/rke2-agent-load-balancer.json"
    candidates = [urllib.parse.urlsplit(config.values["server"]).hostname]
    candidates += json.loads(known.read_text()) if known.exists() else []
    # As with upstream's short tokens, the first contact is taken on trust.
    trusting = ssl._create_unverified_context()

    def ask() -> Any:
        candidates.append(candidates.pop(0))
        body = {"token": config.values["token"], "name": config.name}
        return request(f"https://{candidates[-1]}:9345/v1-rke2/config", trusting, body)

    answer = until("a server's supervisor", ask)
    write(known, json.dumps(answer["servers"]))
    listener = socket.create_server(("127.0.0.1", 6443))
    threading.Thread(target=_balance, args=(listener, answer["servers"]), daemon=True).start()
    return dict(answer["files"])


def _balance(listener: socket.socket, servers: Sequence[str]) -> None:
    while True:
        threading.Thread(target=_connect, args=(listener.accept()[0], servers), daemon=True).start()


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
