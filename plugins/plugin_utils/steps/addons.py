"""The proof of the add-ons that a release brings."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import TypeVar

from ...module_utils.cluster import baselines, charts, manifests, nodes
from ...module_utils.cluster.addons import ChartProof, Replacer, WouldChange, rollouts
from ...module_utils.host import operations
from ...module_utils.rules.addons import addons
from ...module_utils.rules.addons.addons import Bundled, Manifest
from ...module_utils.rules.findings import Failure, Finding, Trouble, blockers, hold, refuse, waive, warning
from ...module_utils.rules.plans import plans
from ...module_utils.rules.plans.nodes import servers_behind
from ...module_utils.rules.proofs.baselines import recreated_crds
from ..task import Task
from ..terminal import say
from ..waiting import Timeout
from . import baseline

T = TypeVar("T")
NAMESPACE = "kube-system"


def wait(task: Task, look: Callable[[], T], timeout: float, works: Callable[[Finding], Replacer | None]) -> T:
    """Wait, and add the Job's log to what is late."""
    try:
        return task.waiter.until("waiting for the add-ons", look, timeout)
    except Timeout as late:
        for number, each in enumerate(late.findings):
            work = works(each) if each.id in ("addon-not-deployed", "job-failed") else None
            with contextlib.suppress(Trouble):
                late.findings[number] = work.with_log(each) if work else each
        raise


def tell_of_changes(task: Task, works: Iterable[Replacer]) -> None:
    for work in works:
        task.changed |= work.changed
        task.warn(
            [
                warning("finalizer-removed", work.job, f"{each} was taken off the old Job {work.job}.")
                for each in work.removed
            ]
        )


class PackagedAddons:
    """The task's host is a server. `permit` is asked before the first Job is replaced."""

    def __init__(
        self, task: Task, finalizers: Collection[str], waivers: Collection[str], permit: Callable[[], bool]
    ) -> None:
        self._task, self._finalizers, self._waivers, self._permit = task, finalizers, waivers, permit
        self._may_change = False
        self.works: dict[str, ChartProof] = {}
        self.versions: dict[str, str] = {}
        self._progress: dict[str, float] = {}

    def _manifest(self, manifest: Manifest) -> list[Finding]:
        api, name, parts = self._task.api, manifest.name, manifests.parts(manifest)
        lack = manifests.unapplied(api, manifest)
        if lack:
            return [addons.not_deployed(name, lack)]
        plain = [part for part in parts if not part.is_chart]
        self.versions.update({part.name: part.content[0].rpartition(":")[2] for part in plain})
        found = rollouts(api, name, [part.key for part in plain], self._waivers, self._progress)
        for part in (part for part in parts if part.is_chart):
            # The image first, so that the rollout which is then proven is the new one's.
            lack, proof = manifests.old_image(api, part), self._chart(part.name, None)
            found += proof + ([addons.not_deployed(part.name, lack)] if lack and not blockers(proof) else [])
        return found

    def _chart(self, name: str, bundled: Bundled | None) -> list[Finding]:
        api, waivers = self._task.api, self._waivers
        chart = charts.find(api, NAMESPACE, name)
        if chart and not chart.managed:
            return [
                warning("addons-unproven", name, f"The chart controller does not manage {name}, so it is not proven.")
            ]
        lack = addons.unapplied(bundled, chart, charts.applied_sum(api, name)) if bundled else ""
        if chart is None or lack:
            return [addons.not_deployed(name, lack or "its HelmChart was deleted")]
        work = self.works.setdefault(name, ChartProof(api, NAMESPACE, name, self._finalizers, waivers))
        waived = f"addon-not-deployed:{name}" in waivers
        work.may_change = self._may_change and not waived
        try:
            release, notes = work.look(chart)
        except WouldChange:
            if not waived:
                self._may_change = self._permit()
            return [addons.not_deployed(name, f"the Job {work.job} has not deployed it")]
        except Trouble as trouble:
            if waived and not trouble.findings[0].id.startswith("api-"):
                return [addons.not_deployed(name, trouble.findings[0].problem.rstrip("."))]
            if isinstance(trouble, Failure):
                raise
            return trouble.findings
        self.versions[name] = release.version
        return notes

    def _look(self) -> list[Finding]:
        """Every add-on is looked at each time, so that all hold at once."""
        self.versions = {}
        enabled = self._task.remote.call(operations.charts)
        found = [each for chart in enabled["charts"] for each in self._chart(chart["name"], Bundled(**chart))]
        found += [each for manifest in enabled["manifests"] for each in self._manifest(Manifest(**manifest))]
        found = waive(found, self._waivers)
        progress = {key: score for work in self.works.values() for key, score in work.progress.items()}
        hold(found, {**self._progress, **progress})
        return found

    def prove(self, timeout: float) -> list[Finding]:
        """Return the warnings, and what was waived."""
        try:
            notes = wait(self._task, self._look, timeout, lambda each: self.works.get(each.object))
        finally:
            tell_of_changes(self._task, self.works.values())
        say(f"Add-ons deployed: {', '.join(map(' '.join, self.versions.items())) or 'none'}")
        return notes


def _lost_crds(task: Task) -> list[Finding]:
    run, recorded = task.run, baseline.read(task)
    live = task.waiter.until("reading the charts' CRDs", partial(baselines.crd_uids, task.api, recorded.crds))
    earlier = [backup.id for backup in plans.backups_of(run.hosts(), run.release).values()]
    backup = next(iter([each["id"] for each in run.backups.read() if each["target"] == run.release] + earlier), "")
    return waive(filter(None, [recreated_crds(recorded, live, backup)]), run.settings.waivers)


def _why_unprovable(task: Task) -> str:
    """Charts fail by design while the apiservers are mixed, so nothing is asked of them then."""
    target = task.run.hop.release
    behind = task.waiter.until("reading the Nodes", lambda: servers_behind(nodes.every(task.api), target))
    if any(entry.reason == plans.NEWER for entry in task.run.entries):
        return "The add-ons are not proven, as the upgrade was given up."
    return f"The add-ons cannot be proven while the server {behind[0].object} stays behind." if behind else ""


def prove_for_report(task: Task, packaged: PackagedAddons, timeout: float) -> None:
    run = task.run
    task.keep_lock(check_now=False)
    if problem := _why_unprovable(task):
        run.findings.add(warning("addons-unproven", "cluster", problem))
        return
    try:
        run.findings.add(*packaged.prove(timeout))
    finally:
        with run.outcome.edit() as outcome:
            outcome.addon_versions = packaged.versions
    with run.outcome.edit() as outcome:
        outcome.addons_are_proven = True


def prove_with_crds(task: Task, packaged: PackagedAddons, timeout: float) -> None:
    """A chart's Job that reinstalls its release deletes the CRDs, and all their objects."""
    try:
        prove_for_report(task, packaged, timeout)
    except Trouble as trouble:
        with contextlib.suppress(Trouble):
            trouble.findings = blockers(_lost_crds(task)) + trouble.findings
        raise
    lost = _lost_crds(task)
    refuse(lost)
    task.run.findings.add(*lost)
