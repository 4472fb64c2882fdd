"""Keeps a rolling reboot or a rotation in a ConfigMap. On the lock, each renewal would rewrite its lists."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict

from ..rules.plans.reboots import RollingReboot
from .api import Api, Object
from .config_maps import ConfigMapRecord


def _record(name: str) -> ConfigMapRecord:
    return ConfigMapRecord(name, "round.json", RollingReboot.FORMAT)


def _parse(name: str, item: Object | None) -> RollingReboot | None:
    return None if item is None else RollingReboot(**_record(name).parse(item))


def read(api: Api, name: str) -> RollingReboot | None:
    return _parse(name, api.find(_record(name).path))


def update(api: Api, name: str, decide: Callable[[RollingReboot | None], RollingReboot]) -> None:
    item = api.find(_record(name).path)
    _record(name).write(api, item, asdict(decide(_parse(name, item))))


def close(
    api: Api, name: str, decide: Callable[[RollingReboot], RollingReboot | None] = lambda _: None, reboot_id: str = ""
) -> None:
    """Keep what the decision leaves of the rolling reboot with this id, or else of any."""
    record = _record(name)
    item = api.find(record.path)
    found = _parse(name, item)
    if not (item and found and reboot_id in ("", found.id)):
        return
    if rest := decide(found):
        record.write(api, item, asdict(rest))
    else:
        api.request("DELETE", record.path, {"preconditions": {"resourceVersion": item["metadata"]["resourceVersion"]}})
