"""Decompresses zstd through the system's library, which systemd and the package managers already need."""

from __future__ import annotations

import ctypes
from typing import IO, Iterator

BLOCK = 1 << 20


class _Buffer(ctypes.Structure):
    _fields_ = (("start", ctypes.c_void_p), ("size", ctypes.c_size_t), ("position", ctypes.c_size_t))


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    library = ctypes.CDLL("libzstd.so.1")
    library.ZSTD_createDStream.restype = ctypes.c_void_p
    library.ZSTD_decompressStream.restype = ctypes.c_size_t
    library.ZSTD_getErrorName.restype = ctypes.c_char_p
    stream = ctypes.c_void_p(library.ZSTD_createDStream())
    room = ctypes.create_string_buffer(BLOCK)
    wanted = 1
    try:
        for chunk in iter(lambda: file.read(BLOCK), b""):
            source = _Buffer(ctypes.cast(ctypes.c_char_p(chunk), ctypes.c_void_p), len(chunk), 0)
            full = False
            while source.position < source.size or (full and wanted):
                sink = _Buffer(ctypes.addressof(room), BLOCK, 0)
                wanted = library.ZSTD_decompressStream(stream, ctypes.byref(sink), ctypes.byref(source))
                if library.ZSTD_isError(ctypes.c_size_t(wanted)):
                    raise OSError(library.ZSTD_getErrorName(ctypes.c_size_t(wanted)).decode())
                full = sink.position == BLOCK
                yield ctypes.string_at(room, sink.position)
        if wanted:
            raise OSError("the zstd stream ends early")
    finally:
        library.ZSTD_freeDStream(stream)
