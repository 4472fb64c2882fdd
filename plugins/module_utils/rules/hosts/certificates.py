"""Reads from a certificate what the standard library has no public way to read."""

from __future__ import annotations

import base64
import calendar
import hashlib
import re
import time

_VERSION_TAG, _UTC_TIME, _LONG_FORM = 0xA0, 0x17, 0x80


_PEM = re.compile(r"-----BEGIN CERTIFICATE-----(.*?)-----END", re.DOTALL)


def fingerprint(pem: str) -> str:
    """Of the first in a chain: its root may be a company's, and so that of many clusters."""
    der = _first(pem)
    return hashlib.sha256(der).hexdigest()[:16] if der else ""


def _first(pem: str) -> bytes:
    encoded = _PEM.search(pem)
    return base64.b64decode(encoded.group(1)) if encoded else b""


def _elements(der: bytes) -> list[tuple[int, bytes]]:
    found = []
    while der:
        start = 2 + (der[1] - _LONG_FORM if der[1] >= _LONG_FORM else 0)
        end = start + (int.from_bytes(der[2:start], "big") if der[1] >= _LONG_FORM else der[1])
        found.append((der[0], der[start:end]))
        der = der[end:]
    return found


def expiry(pem: str) -> int | None:
    """When the first certificate in the text ends, in seconds since 1970."""
    try:
        signed = _elements(_elements(_first(pem))[0][1])[0][1]
        validity = [content for tag, content in _elements(signed) if tag != _VERSION_TAG][3]
        tag, moment = _elements(validity)[1]
        return calendar.timegm(time.strptime(moment.decode(), "%y%m%d%H%M%SZ" if tag == _UTC_TIME else "%Y%m%d%H%M%SZ"))
    except (IndexError, ValueError):
        return None


def node_name(pem: str) -> str:
    """A kubelet's client certificate is made out to system:node:NAME, and in DER a length precedes that."""
    der, prefix = _first(pem), b"system:node:"
    start = der.find(prefix)
    return der[start + len(prefix) : start + der[start - 1]].decode() if start > 0 else ""
