"""An Ansible callback that holds a run before each task, so that a fault cannot miss a short-lived state."""

from __future__ import annotations

import contextlib
import os
import socket

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "lab_gate"

    def v2_playbook_on_task_start(self, *_: object, **__: object) -> None:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as gate:
            gate.connect(os.environ["LAB_GATE"])
            gate.recv(1)
