"""Hooks for the tests, and the servers that the example hooks talk to."""

import contextlib
import csv
import http.server
import json
import os
import signal
import socket
import subprocess
import threading
import urllib.request

import yaml

from labkit import software
from labkit.places import CHECKOUT
from labkit.support import until

EXAMPLES = CHECKOUT / "examples/hooks"


def write(folder, name, *tasks):
    (folder / f"{name}.yml").write_text(yaml.safe_dump(list(tasks), sort_keys=False))
    return folder / f"{name}.yml"


def holding(folder):
    """A hook that says HELD, and waits until `go` exists in the folder."""
    wait = {"name": "HELD", "ansible.builtin.wait_for": {"path": str(folder / "go")}, "delegate_to": "localhost"}
    return write(folder, "hold", wait)


def kill_held(run, folder):
    """From ansible-core 2.19 the worker of a user's task outlives the kill, until that task ends."""
    os.killpg(run.process.pid, signal.SIGKILL)
    run.process.wait()
    (folder / "go").touch()


@contextlib.contextmanager
def webhook(on_post=lambda _: None):
    """Yields its URL and the texts that it has been sent. A GET is answered with 200 and `ok`."""
    texts = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def do_POST(self):
            texts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            on_post(texts[-1])
            self.do_GET()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hooks/T0PS3CRET", texts
        finally:
            server.shutdown()


@contextlib.contextmanager
def haproxy(folder, names):
    """Yields the URL of its statistics page, and a function that gives the servers which take no new connections."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/stats"
        lines = ["defaults", "mode http", "timeout client 5s", "timeout server 5s", "timeout connect 5s"]
        lines += ["frontend admin", f"bind fd@{listener.fileno()}", "stats uri /stats", "stats admin if TRUE"]
        lines += ["backend ingress", *(f"server {name} 127.0.0.1:9" for name in names), ""]
        (folder / "haproxy.cfg").write_text("\n".join(lines))
        process = subprocess.Popen([*software.haproxy(), "-f", folder / "haproxy.cfg"], pass_fds=[listener.fileno()])

    def drained():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url};csv", timeout=10) as page:
            return [
                row["svname"] for row in csv.DictReader(page.read().decode().splitlines()) if "DRAIN" in row["status"]
            ]

    try:
        until("HAProxy", lambda: drained() == [])
        yield url, drained
    finally:
        process.kill()
        process.wait()
