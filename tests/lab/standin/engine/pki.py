"""Issues certificates and kubeconfigs from the cluster's authorities."""

from __future__ import annotations

import base64
import ipaddress
import os
import shutil
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from .build import KUBERNETES, PROGRAM
from .config import Config
from .support import log, write

PEM = serialization.Encoding.PEM
RENEW_DAYS, REGENERATE = 120 if KUBERNETES >= (1, 33, 1) else 90, "dynamic-cert-regenerate"


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def issue(
    authority: Path, name: str, group: str = "", hosts: Sequence[str] = (), old_key: Path | None = None
) -> dict[str, str]:
    signer = x509.load_pem_x509_certificate(Path(f"{authority}.crt").read_bytes())
    signing_key: Any = serialization.load_pem_private_key(Path(f"{authority}.key").read_bytes(), None)
    key: Any = ec.generate_private_key(ec.SECP256R1())
    if old_key and old_key.exists():
        key = serialization.load_pem_private_key(old_key.read_bytes(), None)
    parts = [(NameOID.COMMON_NAME, name), (NameOID.ORGANIZATION_NAME, group)]
    subject = x509.Name([x509.NameAttribute(oid, value) for oid, value in parts if value])
    # Upstream takes whole days. A fraction lets a test see them expire.
    end = datetime.now(UTC) + timedelta(days=float(os.environ.get("CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS", "365")))
    draft = x509.CertificateBuilder(signer.subject, subject, key.public_key(), x509.random_serial_number())
    draft = draft.not_valid_before(signer.not_valid_before).not_valid_after(end)
    if hosts:
        draft = draft.add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), critical=False)
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return {
        "crt": draft.sign(signing_key, hashes.SHA256()).public_bytes(PEM).decode(),
        "key": key.private_bytes(PEM, form, serialization.NoEncryption()).decode(),
    }


def save(stem: Path, pair: dict[str, str]) -> None:
    for suffix, text in pair.items():
        write(Path(f"{stem}.{suffix}"), text)


def write_kubeconfig(path: Path, authority: Path, identity: Path) -> None:
    def inline(file: str | Path) -> str:
        return base64.b64encode(Path(file).read_bytes()).decode()

    cluster = {"server": "https://127.0.0.1:6443", "certificate-authority-data": inline(authority)}
    user = {"client-certificate-data": inline(f"{identity}.crt"), "client-key-data": inline(f"{identity}.key")}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "default",
        "clusters": [{"name": "default", "cluster": cluster}],
        "users": [{"name": "default", "user": user}],
        "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
    }
    write(path, yaml.safe_dump(config))


def _is_due(path: Path) -> bool:
    """A start renews a leaf that is near its end, and keeps its key. It never renews an authority."""
    if not path.exists():
        return True
    end = x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after.replace(tzinfo=UTC)
    return end < datetime.now(UTC) + timedelta(days=RENEW_DAYS)


def rotate(data: Path) -> None:
    """`certificate rotate` saves the certificates and deletes the leaves. The next start makes new ones."""
    tls, name = data / "server/tls", f"tls-{int(time.time())}"
    saved = tls.with_name(name) if tls.exists() else data / "agent" / name
    if tls.exists():
        shutil.copytree(tls, saved)
        (tls / REGENERATE).touch()
    saved.mkdir(exist_ok=True)
    for leaf in [*tls.rglob("*.crt"), *data.glob("agent/*.crt")]:
        if not leaf.stem.endswith(("-ca", "dynamic-cert")):
            for path in filter(Path.exists, (leaf, leaf.with_suffix(".key"))):
                if path.parent.name == "agent":
                    shutil.copy(path, saved)
                path.unlink()
    log(f"Successfully backed up certificates to {saved}, please restart {PROGRAM} to rotate certificates")


def prepare_server(config: Config) -> None:
    tls, local = config.tls, ["127.0.0.1", "localhost", config.name, config.address]
    api_names = [*local, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "10.43.0.1"]
    leaves = {
        "serving-kube-apiserver": ("server-ca", "kube-apiserver", "", api_names),
        "client-kube-apiserver": ("client-ca", "system:apiserver", "system:masters", []),
        "client-admin": ("client-ca", "system:admin", "system:masters", []),
        "client-controller": ("client-ca", "system:kube-controller-manager", "", []),
        "client-scheduler": ("client-ca", "system:kube-scheduler", "", []),
        "dynamic-cert": ("server-ca", PROGRAM, "", api_names),
        "etcd/server-client": ("etcd/server-ca", "etcd-server", "", local),
        "etcd/client": ("etcd/server-ca", "etcd-client", "", []),
        "etcd/peer-server-client": ("etcd/peer-ca", "etcd-peer", "", local),
    }
    for stem, (authority, name, group, hosts) in leaves.items():
        if _is_due(tls / f"{stem}.crt") or (stem == "dynamic-cert" and (tls / REGENERATE).exists()):
            save(tls / stem, issue(tls / authority, name, group, hosts, tls / f"{stem}.key"))
    (tls / REGENERATE).unlink(missing_ok=True)
    for user in ("admin", "controller", "scheduler"):
        write_kubeconfig(config.data / f"server/cred/{user}.kubeconfig", tls / "server-ca.crt", tls / f"client-{user}")
    admin = Path(config.values.get("write-kubeconfig", f"/etc/rancher/{PROGRAM}/{PROGRAM}.yaml"))
    write_kubeconfig(admin, tls / "server-ca.crt", tls / "client-admin")
    write(config.data / "server/token", f"{config.values['token']}\n")


def node_credentials(config: Config, name: str, address: str) -> dict[str, Any]:
    return {
        "server-ca": {"crt": (config.tls / "server-ca.crt").read_text()},
        "client-ca": {"crt": (config.tls / "client-ca.crt").read_text()},
        "client-kubelet": issue(config.tls / "client-ca", f"system:node:{name}", "system:nodes"),
        "client-kube-proxy": issue(config.tls / "client-ca", "system:kube-proxy"),
        "serving-kubelet": issue(config.tls / "server-ca", name, hosts=[name, address, "127.0.0.1"]),
    }
