"""A connection to a server's API through SSH. It is a command's input and output, so it needs no port forwarding."""

from __future__ import annotations

import contextlib
import os
import shlex
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

OPEN_SECONDS = 15
# A login script may print something first.
GREETING = b"evenkeel-tunnel\n"
# One line, which any login shell passes on.
PUMP = (
    "import os, socket, sys, threading; "
    "s = socket.create_connection((sys.argv[1], int(sys.argv[2]))); "
    "s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1); "
    f"os.write(1, {GREETING!r}); "
    "up = lambda: any(map(s.sendall, iter(lambda: os.read(0, 65536), bytes()))) or os._exit(0); "
    "threading.Thread(target=up, daemon=True).start(); "
    "out = sys.stdout.buffer; "
    "any(out.write(data) and out.flush() for data in iter(lambda: s.recv(65536), bytes()))"
)


@dataclass(frozen=True)
class Tunnel:
    ssh: Sequence[str]
    python: str
    address: str
    port: int
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)

    def open(self) -> socket.socket:
        """The command ends when the socket is closed, or when this process is killed."""
        command = [*self.ssh, shlex.join([self.python, "-ISc", PUMP, self.address, str(self.port)])]
        near, far = socket.socketpair()
        near.settimeout(OPEN_SECONDS)
        with tempfile.TemporaryFile() as complaints:
            with far:
                variables = {**os.environ, **self.environment}
                ssh = subprocess.Popen(
                    command,
                    stdin=far.fileno(),
                    stdout=far.fileno(),
                    stderr=complaints,
                    env=variables,
                    start_new_session=True,
                )
            heard = b""
            with contextlib.suppress(OSError):
                while not heard.endswith(GREETING) and (more := near.recv(4096)):
                    heard += more
            if heard.endswith(GREETING):
                return near
            near.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                ssh.wait(0.5)
            ssh.kill()
            ssh.wait()
            complaints.seek(0)
            lines = complaints.read().decode(errors="replace").splitlines()
        said = [line for line in lines if line.strip() and not line.startswith(("debug", "OpenSSH"))]
        raise ConnectionError(said[-1].strip() if said else "no answer in time")
