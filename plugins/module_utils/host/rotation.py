"""Has the service replace its certificates, and tells whether it serves the new ones."""

from __future__ import annotations

import contextlib
import socket
import ssl
import time
from typing import Collection, Iterator, NamedTuple

from ..rules.config.host_settings import KUBELET_PORT
from ..rules.findings import RERUN, Finding
from ..rules.hosts import backups, certificates
from ..rules.hosts.inspections import LEAF_DAYS
from . import facts, loopback, system
from .installation import LOOPBACK, Installation

SUPERVISOR_PORT, ETCD_PORTS = 9345, (2379, 2380)
# A rotation that is idle for longer starts again.
RECENT_DAYS = 20
ROTATE_SECONDS = 300


class _Listener(NamedTuple):
    name: str
    port: int
    # The servers keep this certificate in one Secret, so the first server's rotation may renew it for all.
    is_shared: bool = False


def _listeners(installed: Installation) -> Iterator[_Listener]:
    port = installed.settings.get(KUBELET_PORT, "")
    yield _Listener("the kubelet", int(port) if port.isdigit() else 10250)
    if installed.role != "server":
        return
    is_k3s = installed.distribution.is_one_program
    if not is_k3s:
        yield _Listener("the supervisor", SUPERVISOR_PORT, is_shared=True)
    if not installed.is_set("disable-apiserver"):
        yield _Listener("the apiserver", installed.api[1], is_shared=is_k3s)
    if installed.datastore == backups.ETCD:
        yield from (_Listener("etcd", each) for each in ETCD_PORTS)


@contextlib.contextmanager
def _connected(address: str, port: int, tls: ssl.SSLContext) -> Iterator[ssl.SSLSocket]:
    with socket.create_connection((address, port), loopback.TIMEOUT) as plain, tls.wrap_socket(plain) as connection:
        yield connection


def _served(installed: Installation, port: int) -> str:
    """Empty if nothing answers. The certificate is only looked at, and nothing is sent."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    for address in dict.fromkeys([LOOPBACK, "::1", installed.api[0], *facts.own_addresses(installed)]):
        with contextlib.suppress(OSError), _connected(address, port, tls) as connection:
            return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True) or b"")
    return ""


def _is_recent(installed: Installation, port: int) -> bool:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = False
    tls.load_verify_locations(installed.data / "agent/server-ca.crt")
    with contextlib.suppress(OSError), _connected(installed.api[0], port, tls) as connection:
        end = ssl.cert_time_to_seconds(str((connection.getpeercert() or {})["notAfter"]))
        return end > time.time() + (LEAF_DAYS - RECENT_DAYS) * 86400
    return False


def fingerprints(installed: Installation) -> list[str]:
    """Of the certificates that a rotation replaces. One of the user's own, in another folder, is not among them."""
    shared = [_served(installed, each.port) for each in _listeners(installed) if each.is_shared]
    texts = [*facts.certificate_files(installed).values(), *shared]
    return sorted(set(filter(None, map(certificates.fingerprint, texts))))


def rotate(installed: Installation) -> None:
    """Call while the service is stopped. This saves and deletes the certificates, and the next start makes new ones."""
    command = [str(installed.program), "certificate", "rotate", f"--data-dir={installed.data}"]
    system.run(command, ROTATE_SECONDS)


def not_renewed(installed: Installation, old: Collection[str]) -> Iterator[Finding]:
    for name, port, is_shared in _listeners(installed):
        served = certificates.fingerprint(_served(installed, port))
        if not served or (served in old and not (is_shared and _is_recent(installed, port))):
            state = "still serves its old certificate" if served else "does not answer"
            problem = f"On {installed.node_name}, {name} {state} on port {port}."
            remedy = f"read `journalctl -u {installed.unit}` on the host, fix the cause, then {RERUN}."
            yield Finding("certificate-not-renewed", f"{installed.node_name}:{port}", problem, remedy)
