"""What the code on a host must know of a certificate."""

from __future__ import annotations

import hashlib
import ssl


def first(pem: str) -> str:
    """The first certificate alone, or nothing. The file may hold a key too."""
    body, footer, __ = pem.partition(ssl.PEM_HEADER)[2].partition(ssl.PEM_FOOTER)
    return f"{ssl.PEM_HEADER}{body}{footer}" if footer else ""


def _der(pem: str) -> bytes:
    return ssl.PEM_cert_to_DER_cert(first(pem)) if first(pem) else b""


def fingerprint(pem: str) -> str:
    """Of the first in a chain: its root may be a company's, and so that of many clusters."""
    der = _der(pem)
    return hashlib.sha256(der).hexdigest()[:16] if der else ""


def node_name(pem: str) -> str:
    """A kubelet's client certificate is made out to system:node:NAME, and in DER a length precedes that."""
    der, prefix = _der(pem), b"system:node:"
    start = der.find(prefix)
    return der[start + len(prefix) : start + der[start - 1]].decode() if start > 0 else ""
