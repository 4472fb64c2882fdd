"""Whether the pods that replace the evicted ones have started. Until they have, the node is their way back."""

from __future__ import annotations

from typing import Collection, Iterable

from .pods import Pod


def not_started(members: Iterable[Pod], out: Collection[str], *, others_wait: bool) -> list[Pod]:
    """Those that are scheduled on a node that stays in service. A pod that is not scheduled waits for the uncordon.

    While `others_wait` so, a pod that starts and crashes may only be missing one of them, such as its database.
    """
    placed = [pod for pod in members if pod.node and pod.node not in out and not (pod.terminating or pod.finished)]
    return [pod for pod in placed if not (pod.ready or (others_wait if pod.restarts else pod.has_started))]


def is_settled(members: Iterable[Pod], wanted: int) -> bool:
    """Whether the controller has made every replacement, and the scheduler has judged each."""
    live = [pod for pod in members if not (pod.terminating or pod.finished)]
    return sum(bool(pod.node) or pod.is_unschedulable for pod in live) >= wanted
