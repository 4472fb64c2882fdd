"""An Ansible connection to a host that does not exist. It answers every module as a real agent once did."""

from __future__ import annotations

import os
from pathlib import Path

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: lab_replay
short_description: Replays a recorded answer
description: Replays a recorded answer.
extends_documentation_fragment: [connection_pipelining]
"""


class Connection(ConnectionBase):  # type: ignore[misc]
    transport, has_pipelining = "lab_replay", True

    def _connect(self) -> Connection:
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, **_: object) -> tuple[int, bytes, bytes]:
        folder = Path(os.environ["LAB_REPLAY"])
        with (folder / "sent").open("a") as log:
            log.write(f"{len(cmd) + len(in_data or b'')}\n")
        answer = (folder / "answer.json").read_text().replace("agent-1", self._play_context.remote_addr)
        return 0, answer.encode(), b""

    def put_file(self, *_: object) -> None:
        raise NotImplementedError

    def fetch_file(self, *_: object) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass
