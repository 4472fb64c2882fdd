"""A record that is kept under one key of a ConfigMap in kube-system."""

from __future__ import annotations

from dataclasses import dataclass

from ..rules import formats
from .api import MANAGER, Api, Object

MAPS = "/api/v1/namespaces/kube-system/configmaps"


@dataclass(frozen=True)
class ConfigMapRecord:
    name: str
    key: str
    format: int = formats.FORMAT

    @property
    def path(self) -> str:
        return f"{MAPS}/{self.name}"

    def parse(self, item: Object) -> Object:
        text = (item.get("data") or {}).get(self.key, "")
        return formats.load(text, f"The ConfigMap kube-system/{self.name}", self.format)

    def write(self, api: Api, seen: Object | None, record: Object) -> None:
        """Only if the ConfigMap is still as it was `seen`, which is None if it was absent."""
        data = {self.key: formats.dump(record, self.format)}
        if seen:
            api.patch(self.path, seen, {"data": data})
        else:
            api.request("POST", f"{MAPS}?fieldManager={MANAGER}", {"metadata": {"name": self.name}, "data": data})
