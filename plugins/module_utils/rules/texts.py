"""Text files as any editor may have saved them."""

from __future__ import annotations


def decode(content: bytes) -> str:
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
