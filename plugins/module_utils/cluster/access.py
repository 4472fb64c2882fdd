"""Turns a kubeconfig into connections. Keys that it holds inline never touch the disk."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..rules.findings import Failure, Finding
from .tunnel import Tunnel

try:
    import urllib3
    import yaml
    from kubernetes.client import Configuration
    from kubernetes.client.rest import RESTClientObject
    from kubernetes.config.kube_config import ConfigException, KubeConfigLoader, KubeConfigMerger
except ImportError as error:
    MISSING = str(error)
else:
    MISSING, TIMEOUT = "", urllib3.Timeout(connect=3, read=15)

# Every server's certificate holds this name, whichever address the controller knows the server by.
SERVER_NAME = "127.0.0.1"
DISTRUSTED = "its certificate is not trusted"
INLINE = ("certificate-authority-data", "client-certificate-data", "client-key-data")


@dataclass(frozen=True)
class Route:
    url: str
    pool: Any
    name: str

    def send(self, method: str, path: str, body: str | None, headers: Mapping[str, str]) -> tuple[int, bytes]:
        try:
            answer = self.pool.request(
                method, self.url + path, body=body, headers=headers, timeout=TIMEOUT, retries=False
            )
        except urllib3.exceptions.NewConnectionError as error:
            raise ConnectionError(str(error).rpartition("] ")[2]) from None
        except urllib3.exceptions.TimeoutError:
            raise ConnectionError("no answer in time") from None
        except urllib3.exceptions.HTTPError as error:
            # Both the ssl module's and urllib3's certificate errors are ValueErrors.
            distrusted = isinstance(error, urllib3.exceptions.SSLError) and isinstance(error.args[0], ValueError)
            raise ConnectionError(f"{DISTRUSTED} ({error})" if distrusted else str(error)) from None
        return answer.status, answer.data

    def answers(self) -> bool:
        """Whatever it says, it has shown the cluster's certificate."""
        try:
            return bool(self.send("GET", "/version", None, {}))
        except ConnectionError:
            return False


def _unusable(source: str, reason: object) -> Failure:
    return Failure(Finding("kubeconfig-unusable", source, f"Cannot use {source}: {reason}."))


def _feed(descriptor: int, content: bytes) -> None:
    with contextlib.suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(content)


@contextlib.contextmanager
def _as_path(content: bytes | None, path: str | None) -> Iterator[str | None]:
    """The ssl module reads keys only by name. A pipe has one on Linux and macOS alike."""
    if not content:
        yield path
        return
    reading, writing = os.pipe()
    threading.Thread(target=_feed, args=(writing, content), daemon=True).start()
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)


class Credentials:
    def __init__(self, kubeconfig: str | Mapping[str, Any], context: str = "") -> None:
        """`kubeconfig` is a path (or several, as in KUBECONFIG) or the parsed content."""
        self._source = f"the kubeconfig {kubeconfig}" if isinstance(kubeconfig, str) else "the given kubeconfig"
        self._settings = Configuration()
        try:
            self._tls = self._load(kubeconfig, context)
        except yaml.YAMLError:
            # The parser's message would quote the file.
            raise _unusable(self._source, "it is not valid YAML") from None
        except (ConfigException, OSError, ValueError) as error:
            raise _unusable(self._source, str(error).rstrip(".")) from None
        except (AttributeError, KeyError, TypeError):
            raise _unusable(self._source, "it is not a kubeconfig") from None

    def _load(self, kubeconfig: str | Mapping[str, Any], context: str) -> ssl.SSLContext:
        content = (
            KubeConfigMerger(kubeconfig).config if isinstance(kubeconfig, str) else json.loads(json.dumps(kubeconfig))
        )
        if content is None:
            raise ValueError("there is no such file")
        # Without a base path, a file's relative paths start from its own folder.
        base = None if isinstance(kubeconfig, str) else str(Path.cwd())
        loader = KubeConfigLoader(content, active_context=context or None, config_base_path=base)
        # The loader would write these to temporary files, which a killed run leaves behind.
        sections = [section.value for section in (loader._cluster, loader._user) if section]
        inline = {key: base64.b64decode(each.pop(key)) for each in sections for key in INLINE if each.get(key)}
        loader.load_and_set(self._settings)
        if not self._settings.verify_ssl or not self._settings.host.startswith("https://"):
            raise ValueError("it turns TLS verification off; give it the cluster's certificate authority instead")

        authority, certificate, key = (inline.get(name) for name in INLINE)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # This leaves the check of the name to urllib3, whose 1.x releases never hand the ssl module an IP address.
        tls.check_hostname = False
        if authority or self._settings.ssl_ca_cert:
            tls.load_verify_locations(self._settings.ssl_ca_cert, cadata=authority.decode() if authority else None)
        else:
            tls.load_default_certs()
        with _as_path(certificate, self._settings.cert_file) as chain, _as_path(key, self._settings.key_file) as secret:
            if chain:
                tls.load_cert_chain(chain, secret)
        self._settings.ssl_ca_cert = self._settings.cert_file = self._settings.key_file = None
        return tls

    def headers(self) -> dict[str, str]:
        return {each["key"]: each["value"] for each in self._settings.auth_settings().values() if each["value"]}

    def _route(self, url: str, settings: Configuration) -> Route:
        pool = RESTClientObject(settings).pool_manager
        pool.connection_pool_kw.update(ssl_context=self._tls, ca_certs=None, cert_file=None, key_file=None)
        return Route(url, pool, url)

    def own_route(self) -> Route:
        return self._route(self._settings.host, self._settings)

    def route_to_server(self, address: str, port: int) -> Route:
        settings = Configuration()
        settings.tls_server_name, settings.proxy = SERVER_NAME, None
        return self._route(f"https://{f'[{address}]' if ':' in address else address}:{port}", settings)

    def route_through(self, tunnel: Tunnel, host: str) -> Route:
        class Connection(urllib3.connection.HTTPSConnection):
            def _new_conn(self) -> socket.socket:
                try:
                    return tunnel.open()
                except OSError as error:
                    raise urllib3.exceptions.NewConnectionError(self, f"[ssh] {error}") from None

        class Pool(urllib3.HTTPSConnectionPool):
            ConnectionCls = Connection

        route = self.route_to_server(SERVER_NAME, tunnel.port)
        route.pool.pool_classes_by_scheme = {"https": Pool}
        return Route(route.url, route.pool, f"{host} over SSH")


def from_variables(variables: Mapping[str, str]) -> dict[str, Any]:
    """The kubeconfig that K8S_AUTH_HOST and its companions describe, as AWX's Kubernetes credential sets them."""

    def section(names: Mapping[str, str]) -> dict[str, Any]:
        return {key: variables[f"K8S_AUTH_{name}"] for key, name in names.items() if variables.get(f"K8S_AUTH_{name}")}

    cluster = section({"server": "HOST", "certificate-authority": "SSL_CA_CERT", "proxy-url": "PROXY"})
    user = section({"token": "API_KEY", "client-certificate": "CERT_FILE", "client-key": "KEY_FILE"})
    return {
        "current-context": "variables",
        "contexts": [{"name": "variables", "context": {"cluster": "variables", "user": "variables"}}],
        "clusters": [{"name": "variables", "cluster": cluster}],
        "users": [{"name": "variables", "user": user}],
    }
