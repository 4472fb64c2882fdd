"""Keeps the rolling reboot in a ConfigMap. On the lock, its lists would be rewritten with every renewal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict

from ..rules.plans.reboots import NAME, RollingReboot
from .api import Api, Object
from .config_maps import ConfigMapRecord

RECORD = ConfigMapRecord(NAME, "round.json")


def _parse(item: Object | None) -> RollingReboot | None:
    return None if item is None else RollingReboot(**RECORD.parse(item))


def read(api: Api) -> RollingReboot | None:
    return _parse(api.find(RECORD.path))


def update(api: Api, decide: Callable[[RollingReboot | None], RollingReboot]) -> None:
    item = api.find(RECORD.path)
    RECORD.write(api, item, asdict(decide(_parse(item))))


def close(
    api: Api, decide: Callable[[RollingReboot], RollingReboot | None] = lambda _: None, reboot_id: str = ""
) -> None:
    """Keep what the decision leaves of the rolling reboot with this id, or else of any."""
    item = api.find(RECORD.path)
    found = _parse(item)
    if not (item and found and reboot_id in ("", found.id)):
        return
    if rest := decide(found):
        RECORD.write(api, item, asdict(rest))
    else:
        api.request("DELETE", RECORD.path, {"preconditions": {"resourceVersion": item["metadata"]["resourceVersion"]}})
