"""Runs the stand-ins that the arguments name."""

from __future__ import annotations

import sys
import time
import traceback
from collections.abc import Callable

from . import csi, stores, virt_api
from .longhorn import Longhorn
from .virt_controller import VirtController

PERIOD = 1


def main(names: list[str]) -> None:
    ticks: list[Callable[[], None]] = []
    for name in names:
        if name == "kubevirt":
            virt_api.serve()
            ticks.append(VirtController().tick)
        elif name == "stores":
            ticks.append(stores.tick)
        else:
            csi.serve()
            ticks.append(Longhorn("v1beta1" if name.endswith("v1beta1") else "v1beta2").tick)
    while True:
        for tick in ticks:
            try:
                tick()
            except OSError as error:
                print(time.strftime("%T"), error, flush=True)
            except Exception:  # noqa: BLE001 (a controller is restarted when it crashes)
                traceback.print_exc()
        time.sleep(PERIOD)


main(sys.argv[1:])
