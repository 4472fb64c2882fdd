"""The lab's certificate authorities. RKE2 accepts ones that are in place before its first start."""

from __future__ import annotations

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

AUTHORITIES = ("server-ca", "client-ca", "etcd/server-ca", "etcd/peer-ca")


def _write_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    path.parent.mkdir(parents=True, exist_ok=True)
    form = serialization.PrivateFormat.TraditionalOpenSSL
    path.write_bytes(key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()))
    return key


def certify(
    stem: Path, name: str, *, signer: Path | None = None, group: str = "", hosts: Sequence[str] = (), days: int = 3650
) -> None:
    """Write STEM.key and STEM.crt. Without a signer the certificate is an authority."""
    key = _write_key(stem.with_suffix(".key"))
    parts = [(NameOID.COMMON_NAME, name), (NameOID.ORGANIZATION_NAME, group)]
    subject = x509.Name([x509.NameAttribute(oid, value) for oid, value in parts if value])
    issuer, signing_key = subject, key
    if signer:
        issuer = x509.load_pem_x509_certificate(signer.with_suffix(".crt").read_bytes()).subject
        loaded = serialization.load_pem_private_key(signer.with_suffix(".key").read_bytes(), None)
        assert isinstance(loaded, ec.EllipticCurvePrivateKey)
        signing_key = loaded
    now = datetime.now(UTC)
    draft = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=30))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=not signer, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signing_key.public_key()), critical=False)
    )
    if hosts:
        names = [x509.IPAddress(ipaddress.ip_address(x)) if x[0].isdigit() else x509.DNSName(x) for x in hosts]
        draft = draft.add_extension(x509.SubjectAlternativeName(names), critical=False)
    certificate = draft.sign(signing_key, hashes.SHA256())
    stem.with_suffix(".crt").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))


def create(folder: Path) -> None:
    for name in AUTHORITIES:
        certify(folder / "tls" / name, f"rke2-{name.replace('/', '-')}")
    _write_key(folder / "tls" / "service.key")
    certify(folder / "admin", "lab", signer=folder / "tls" / "client-ca", group="system:masters")
