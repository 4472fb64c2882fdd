"""Tells which of a host's certificates are near their end. The host has no library that could."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from datetime import timezone

from ..module_utils.rules.hosts.inspections import LEAF_DAYS, NEAR_EXPIRY_DAYS, is_authority

DAY = 86400


def near_expiry(certificates: Mapping[str, str], host_time: float) -> dict[str, float]:
    """The days that are left, by path. The first to end is among them however long it lasts.

    An authority is near its end if a certificate that it signs today would outlast it.
    """
    from cryptography import x509  # noqa: PLC0415 (ansible-core brings it, but ansible-test imports plugins without it)

    left = {}
    for path, pem in certificates.items():
        with contextlib.suppress(ValueError):
            first = x509.load_pem_x509_certificate(pem.encode())
            # Long-term releases of Linux have a cryptography from before version 42, without the newer name.
            end = getattr(first, "not_valid_after_utc", None) or first.not_valid_after.replace(tzinfo=timezone.utc)
            left[path] = (end.timestamp() - host_time) / DAY
    near = {path for path, days in left.items() if days < (LEAF_DAYS if is_authority(path) else NEAR_EXPIRY_DAYS)}
    return {path: days for path, days in left.items() if path in near or days == min(left.values())}
