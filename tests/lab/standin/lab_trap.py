"""Loaded into every Python on a node. It counts restarts, and holds one once its journal shows the armed state."""

from __future__ import annotations

import json
import sys
import time
import traceback
from pathlib import Path

TRAP, JOURNAL = Path("/var/lib/rancher/trap"), "/var/lib/evenkeel/restart.json"
_written: list[bool] = []


def _reach(state: str) -> None:
    if state == "ordered":
        with (TRAP / "restarts").open("a") as file:
            file.write("|")
    if (TRAP / state).exists():
        (TRAP / "sprung").touch()
        while (TRAP / state).exists():
            time.sleep(0.05)


def _is_ordering() -> bool:
    return any(frame.f_code.co_name == "order_restart" for frame, _ in traceback.walk_stack(None))


def _watch(event: str, arguments: tuple[object, ...]) -> None:
    if event == "os.rename" and str(arguments[1]) == JOURNAL:
        _written.append(True)
    elif event == "open" and _written:
        _written.clear()
        _reach(json.loads(Path(JOURNAL).read_text())["state"])
    elif event == "open" and str(arguments[0]).endswith("/evenkeel/order.lock") and _is_ordering():
        _reach("ordering")


sys.addaudithook(_watch)
