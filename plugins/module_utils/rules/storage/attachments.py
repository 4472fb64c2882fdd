"""Volumes of any CSI driver that are attached to a node which is to restart."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Iterable, Iterator

from ..drains.pods import Pod
from ..findings import RERUN, Finding, waive_as, warning


@dataclass(frozen=True)
class Attachment:
    name: str
    node: str
    volume: str
    claim: str = ""
    detaching: bool = False
    error: str = ""

    @property
    def label(self) -> str:
        return self.claim or self.volume


def claims_of(pods: Iterable[Pod]) -> set[str]:
    return {claim for pod in pods if not pod.finished for claim in pod.claims}


def unreleased(attachment: Attachment, waivers: Collection[str]) -> Finding:
    why = attachment.error or ("its driver has not detached it yet" if attachment.detaching else "it is not released")
    problem = f"The volume {attachment.label} is still attached to {attachment.node}: {why}."
    remedy = f"see `kubectl describe volumeattachment {attachment.name}`; when it is gone, {RERUN}."
    finding = Finding("volume-stays-attached", attachment.label, problem, remedy, waivable=True)
    return waive_as(finding, [attachment.label, attachment.volume], waivers)


def foresee(
    attachments: Iterable[Attachment], going: Iterable[Pod], staying: Iterable[Pod], waivers: Collection[str]
) -> Iterator[Finding]:
    """The attachments of one node that its drain will not release."""
    released, kept = claims_of(going), claims_of(staying)
    for each in attachments:
        if each.detaching and each.error:
            yield unreleased(each, waivers)
        elif each.claim in kept:
            problem = f"A pod that the drain leaves on {each.node} uses {each.label}: the restart unmounts it."
            yield warning("volume-stays-mounted", each.label, problem)
        elif each.claim not in released and not each.detaching:
            problem = f"The volume {each.label} is attached to {each.node}, where no pod uses it: nothing waits for it."
            yield warning("volume-attached-idle", each.label, problem)
