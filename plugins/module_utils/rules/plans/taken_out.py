"""The record of a node that is out for repair."""

from __future__ import annotations

from dataclasses import dataclass

from ..findings import Finding

# The label lets a server find the Node without reading all of them. The annotation of the same name has the record.
KEY = "evenkeel.cluster/taken-out"


@dataclass(frozen=True)
class TakenOut:
    """`host` is the node's name in the inventory."""

    node: str
    host: str
    by: str
    since: str
    reason: str

    def __str__(self) -> str:
        return f"{self.node} was taken out by {self.by} at {self.since}: {self.reason}"

    @property
    def way_back(self) -> str:
        return f"run the playbook evenkeel.cluster.bring_back with -e evenkeel_node={self.node}"

    def finding(self) -> Finding:
        remedy = f"once it is repaired and switched on, {self.way_back}. If it is beyond repair, delete its Node."
        return Finding("taken-out", self.node, f"{str(self).rstrip('.')}.", remedy)
