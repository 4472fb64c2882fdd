"""The command line."""

import hashlib
import sys
from pathlib import Path

from .build import RELEASE


def main() -> None:
    program, *words = sys.argv[1:]
    if words[:1] in (["--version"], ["-v"]):
        print(f"{Path(program).name} version {RELEASE} ({hashlib.sha1(RELEASE.encode()).hexdigest()})")
        print("go version go1.24.5 X:boringcrypto")
    elif words[:1] in (["server"], ["agent"]):
        from . import service  # noqa: PLC0415 (--version must stay quick)

        service.run(words[0], words[1:])
    else:
        sys.exit(f"No help topic for {' '.join(words)!r}")
