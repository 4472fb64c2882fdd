"""The command line."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path

from .build import IS_K3S, RELEASE


def main() -> None:
    program, *words = sys.argv[1:]
    if words[:1] in (["--version"], ["-v"]):
        commit = hashlib.sha1(RELEASE.encode()).hexdigest()
        print(f"{Path(program).name} version {RELEASE} ({commit[:8] if IS_K3S else commit})")
        print("go version go1.24.5" + ("" if IS_K3S else " X:boringcrypto"))
    elif words[:1] in (["server"], ["agent"]):
        from . import config, payload, service  # noqa: PLC0415 (--version must stay quick)

        if payload.is_packed():
            payload.unpack_and_run(config.load(words[0], words[1:]).data, "k3s", words)
        service.run(words[0], words[1:])
    elif IS_K3S and words[:1] == ["--data-dir"] and words[2:3] == ["ctr"]:
        from . import payload  # noqa: PLC0415 (--version must stay quick)

        payload.unpack_and_run(Path(words[1]), "ctr", words[3:])
    elif words[:2] == ["certificate", "rotate"]:
        from . import config, pki  # noqa: PLC0415 (--version must stay quick)

        pki.rotate(config.load("server", words[2:]).data)
    else:
        sys.exit(f"No help topic for {' '.join(words)!r}")
