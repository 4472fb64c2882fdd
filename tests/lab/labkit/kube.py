"""The lab's own way to the Kubernetes API."""

from __future__ import annotations

import functools
import http.client
import json
import ssl
from typing import Any

from . import network, software
from .places import AUTHORITY, STATE, Node, servers
from .support import LabError, run

KUBECONFIG = STATE / "kubeconfig"


def write_kubeconfig() -> None:
    """One context for each server, named after it."""
    user = {"client-certificate": str(AUTHORITY / "admin.crt"), "client-key": str(AUTHORITY / "admin.key")}
    trust = {"certificate-authority": str(AUTHORITY / "tls/server-ca.crt")}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": next(s.name for s in servers() if "etcd-only" not in s.layout),
        "users": [{"name": "lab", "user": user}],
        "clusters": [{"name": s.name, "cluster": {"server": f"https://{s.address}:6443", **trust}} for s in servers()],
        "contexts": [{"name": s.name, "context": {"cluster": s.name, "user": "lab"}} for s in servers()],
    }
    KUBECONFIG.write_text(json.dumps(config, indent=2))


@functools.lru_cache(maxsize=1)
def _tls(authority: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=authority)
    context.load_cert_chain(AUTHORITY / "admin.crt", AUTHORITY / "admin.key")
    return context


def tls() -> ssl.SSLContext:
    return _tls((AUTHORITY / "tls/server-ca.crt").read_text())


def get_from(server: Node, path: str, timeout: float = 2) -> bytes:
    connection = http.client.HTTPSConnection(server.address, 6443, timeout=timeout, context=tls())
    try:
        with network.inside():
            connection.request("GET", path)
        response = connection.getresponse()
        if response.status != http.HTTPStatus.OK:
            raise OSError(f"{server.name} answered {path} with {response.status}")
        return response.read()
    except http.client.HTTPException as error:
        raise OSError(f"{server.name} broke off its answer to {path}") from error
    finally:
        connection.close()


def _first_answer(path: str) -> tuple[Node, bytes]:
    problems = []
    for server in servers():
        try:
            return server, get_from(server, path)
        except OSError as error:
            problems.append(str(error))
    raise LabError(f"No server answers: {'; '.join(problems) or 'the lab is not running'}")


def get(path: str) -> Any:
    return json.loads(_first_answer(path)[1])


def kubectl_command() -> list[str]:
    server, _ = _first_answer("/readyz")
    options = [f"--kubeconfig={KUBECONFIG}", f"--context={server.name}", f"--cache-dir={STATE / 'kubectl-cache'}"]
    return [str(software.kubectl()), *options]


def kubectl(*arguments: str, stdin: str = "") -> str:
    command = kubectl_command()
    with network.inside():
        return run(*command, *arguments, stdin=stdin)


def apply(*objects: dict[str, Any]) -> str:
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return kubectl("apply", "--validate=false", "--filename=-", stdin=listing)


def is_ready(item: dict[str, Any]) -> bool:
    conditions = item["status"].get("conditions") or []
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)
