"""What worked before the first restart. It is kept until the job is done, so that no rerun takes harm for normal."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Collection, Iterable, Mapping, Sequence

from ..drains.pods import listing
from ..findings import Finding
from ..plans.plans import Entry
from ..reports import reports
from . import proofs

NAME = "evenkeel-baseline"


@dataclass(frozen=True)
class Baseline:
    """`job` is the playbook that has yet to finish, if any. `crds` has the UID of each CRD that a chart holds."""

    job: str = ""
    taken: str = ""
    passed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unchecked: Mapping[str, Sequence[str]] = field(default_factory=dict)
    crds: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _passed_anywhere(self) -> set[str]:
        return {check for checks in self.passed.values() for check in checks}

    def required_of(self, node: str, passed_elsewhere: Collection[str] = ()) -> list[str]:
        """Only a failure demands nothing. Where nothing is known of a node, it must do what the others can."""
        usual = {*self._passed_anywhere, *passed_elsewhere}
        if node in self.passed:
            required = {*self.passed[node], *usual.intersection(self.unchecked.get(node, ()))}
        else:
            required = {proofs.POD_STARTS, *usual}
        return [check for check in proofs.CHECKS if check in required]

    def judge(self, proof: proofs.Proof, required: Collection[str], waivers: Collection[str]) -> Finding | None:
        """A check that could not be made in the baseline may fail the node, but need not be possible now."""
        never_made = set(self.unchecked.get(proof.node, ())).intersection(proof.having(proofs.UNCHECKED))
        return proofs.judge(proof, set(required) - never_made, waivers)


def to_probe(earlier: Baseline, plan: Iterable[Entry], reachable: Iterable[str]) -> list[str]:
    """A node that an earlier run left unfinished may be broken by that run, and so gives no baseline."""
    known = set(earlier.passed) if earlier.job else set()
    left_out = known | {entry.node for entry in plan if entry.unfinished}
    return [name for name in reachable if name not in left_out]


def begin(earlier: Baseline, job: str, now: str, found: Iterable[proofs.Proof], crds: Mapping[str, str]) -> Baseline:
    """What an unfinished job has recorded stands. A reboot in the middle of an upgrade does not take its place."""
    kept = earlier if earlier.job else Baseline(taken=now)
    new = [each for each in found if each.node not in kept.passed]
    passed = {**kept.passed, **{each.node: each.dependable for each in new}}
    unchecked = {**kept.unchecked, **{x.node: x.having(proofs.UNCHECKED) for x in new if x.having(proofs.UNCHECKED)}}
    job = reports.UPGRADE if earlier.job == reports.UPGRADE else job
    return replace(kept, job=job, passed=passed, unchecked=unchecked, crds={**crds, **kept.crds})


def finish(baseline: Baseline, job: str) -> Baseline:
    return replace(baseline, job="", crds={}) if job in (baseline.job, reports.ROLLBACK) else baseline


def recreated_crds(baseline: Baseline, live: Mapping[str, str], backup: str) -> Finding | None:
    """A CRD has a new UID only if it was deleted, and all its objects with it. One that a chart dropped is absent."""
    names = sorted(name for name, uid in baseline.crds.items() if live.get(name, uid) != uid)
    if not names:
        return None
    problem = (
        f"During this upgrade, these CRDs were deleted and made again, which deleted all their objects: "
        f"{listing(names, 10)}. A chart's Job does that when it reinstalls a release that has failed."
    )
    restore = f"restore the backup {backup} with evenkeel.cluster.rollback" if backup else "restore your own backup"
    return Finding("crds-recreated", "cluster", problem, f"{restore}, or create the objects again.", waivable=True)
