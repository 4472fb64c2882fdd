"""An admission webhook that allows everything. It runs in a pod. Arguments: its two ports, and its seconds to stop."""

from __future__ import annotations

import json
import signal
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class Handler(BaseHTTPRequestHandler):
    def _answer(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self._answer(b"{}")

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = {"uid": review.pop("request")["uid"], "allowed": True}
        self._answer(json.dumps({**review, "response": response}).encode())

    def log_message(self, *_: object) -> None:
        pass


def main(plain_port: int, tls_port: int, stop_seconds: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("/policy/tls.crt", "/policy/tls.key")
    ThreadingTCPServer.daemon_threads, ThreadingTCPServer.request_queue_size = True, 64
    secure, plain = (ThreadingTCPServer(("", port), Handler) for port in (tls_port, plain_port))
    secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    for server in (secure, plain):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    signal.sigwait([signal.SIGTERM])
    time.sleep(stop_seconds)


main(*map(int, sys.argv[1:]))
