"""The proof of the release's add-ons, and the module addon_job_replace."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from ...module_utils.cluster import baselines, charts, manifests, nodes
from ...module_utils.cluster.addons import ChartProof, OwnJob, Replacer, WouldChange, rollouts
from ...module_utils.rules.addons import addons
from ...module_utils.rules.addons.addons import Bundled, Manifest
from ...module_utils.rules.findings import Failure, Finding, Trouble, blockers, hold, refuse, waive, warning
from ...module_utils.rules.plans import plans
from ...module_utils.rules.plans.nodes import servers_behind
from ...module_utils.rules.proofs.baselines import recreated_crds
from ...module_utils.rules.reports import reports
from ..actions import Result
from ..task import Task, structure_of
from ..waiting import Timeout, say
from . import cluster_proof
from .locking import lock_cluster

T = TypeVar("T")
NAMESPACE = "kube-system"


def _until(task: Task, look: Callable[[], T], timeout: float, works: Callable[[Finding], Replacer | None]) -> T:
    """Wait, and add the Job's log to what is late."""
    try:
        return task.waiter.until("waiting for the add-ons", look, timeout)
    except Timeout as late:
        for number, each in enumerate(late.findings):
            work = works(each) if each.id in ("addon-not-deployed", "job-failed") else None
            with contextlib.suppress(Trouble):
                late.findings[number] = work.with_log(each) if work else each
        raise


def _tell(task: Task, works: Iterable[Replacer]) -> None:
    for work in works:
        task.changed |= work.changed
        task.warn(
            [
                warning("finalizer-removed", work.job, f"{each} was taken off the old Job {work.job}.")
                for each in work.removed
            ]
        )


class _Proofs:
    def __init__(self, task: Task) -> None:
        self._task, self._settings = task, task.upgrade.settings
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
        found = rollouts(api, name, [part.key for part in plain], self._settings.waivers, self._progress)
        for part in (part for part in parts if part.is_chart):
            # The image first, so that the rollout which is then proven is the new one's.
            lack, proof = manifests.old_image(api, part), self._chart(part.name, None)
            found += proof + ([addons.not_deployed(part.name, lack)] if lack and not blockers(proof) else [])
        return found

    def _chart(self, name: str, bundled: Bundled | None) -> list[Finding]:
        api, waivers = self._task.api, self._settings.waivers
        chart = charts.find(api, NAMESPACE, name)
        if chart and not chart.managed:
            return [
                warning("addons-unproven", name, f"The chart controller does not manage {name}, so it is not proven.")
            ]
        lack = addons.unapplied(bundled, chart, charts.applied_sum(api, name)) if bundled else ""
        if chart is None or lack:
            return [addons.not_deployed(name, lack or "its HelmChart was deleted")]
        work = self.works.setdefault(name, ChartProof(api, NAMESPACE, name, self._settings.remove_finalizers, waivers))
        waived = f"addon-not-deployed:{name}" in waivers
        work.may_change = self._task.upgrade.locked and not waived
        try:
            release, notes = work.look(chart)
        except WouldChange:
            # A run that had no node to upgrade has not needed the lock until now.
            if not waived and self._task.upgrade.playbook != reports.VERIFY:
                lock_cluster(self._task)
                self._task.keep_lock(check_now=False)
            return [addons.not_deployed(name, f"the Job {work.job} has not deployed it")]
        except Trouble as trouble:
            if waived and not trouble.findings[0].id.startswith("api-"):
                return [addons.not_deployed(name, trouble.findings[0].problem.rstrip("."))]
            if isinstance(trouble, Failure):
                raise
            return trouble.findings
        self.versions[name] = release.version
        return notes

    def look(self) -> list[Finding]:
        """Every add-on is looked at each time, so that all hold at once."""
        self.versions = {}
        enabled = self._task.remote.call("charts")
        found = [each for chart in enabled["charts"] for each in self._chart(chart["name"], Bundled(**chart))]
        found += [each for manifest in enabled["manifests"] for each in self._manifest(Manifest(**manifest))]
        found = waive(found, self._settings.waivers)
        progress = {key: score for work in self.works.values() for key, score in work.progress.items()}
        hold(found, {**self._progress, **progress})
        return found


def _lost_crds(task: Task) -> list[Finding]:
    run = task.upgrade
    baseline = task.waiter.until("reading the baseline", partial(baselines.read, task.api))
    live = task.waiter.until("reading the charts' CRDs", partial(baselines.crd_uids, task.api, baseline.crds))
    earlier = [backup.id for backup in plans.backups_of(run.hosts(), run.settings.version).values()]
    backup = next(iter([each["id"] for each in run.entries("backups")] + earlier), "")
    return waive(filter(None, [recreated_crds(baseline, live, backup)]), run.settings.waivers)


def prove_all(task: Task) -> Result:
    try:
        result = prove(task, task.settings.addon_timeout)
    except Trouble as trouble:
        with contextlib.suppress(Trouble):
            trouble.findings = blockers(_lost_crds(task)) + trouble.findings
        raise
    lost = _lost_crds(task)
    refuse(lost)
    task.upgrade.note(lost)
    return result


def prove_after_servers(task: Task) -> Result:
    """A new CNI or DNS can break every node, so the proof of the nodes follows."""
    result = prove_all(task)
    if task.upgrade.load("add-ons roll"):
        cluster_proof.plan_comparison(task)
    return result


def prove(task: Task, timeout: float) -> Result:
    """Runs on a server. Charts fail by design while the apiservers are mixed, so nothing is asked of them then."""
    run = task.upgrade
    task.waiter.subject = "cluster"
    task.keep_lock(check_now=False)
    behind = task.waiter.until("reading the Nodes", lambda: servers_behind(nodes.every(task.api), run.settings.target))
    if any(entry.reason == plans.NEWER for entry in run.plan):
        run.note([warning("addons-unproven", "cluster", "The add-ons are not proven, as the upgrade was given up.")])
        return {}
    if behind:
        problem = f"The add-ons cannot be proven while the server {behind[0].object} stays behind."
        run.note([warning("addons-unproven", "cluster", problem)])
        return {}
    proofs = _Proofs(task)
    try:
        run.note(_until(task, proofs.look, timeout, lambda each: proofs.works.get(each.object)))
    finally:
        run.save("addons", [{"name": name, "version": version} for name, version in proofs.versions.items()])
        _tell(task, proofs.works.values())
    run.save("add-ons proven", value=True)
    say(f"Add-ons deployed: {', '.join(map(' '.join, proofs.versions.items())) or 'none'}")
    return {"changed": task.changed}


def _bad(problem: str) -> Failure:
    return Failure(Finding("bad-input", "addon_job_replace", f"addon_job_replace: {problem}."))


def _definition(task: Task) -> dict[str, Any]:
    given = json.loads(json.dumps(structure_of(task.options["definition"], "definition"), default=str))
    metadata = given.get("metadata") if isinstance(given, dict) and given.get("kind") == "Job" else None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("name"), str):
        raise _bad("definition is not a Job with a metadata.name")
    if not isinstance(metadata.get("annotations") or {}, dict):
        raise _bad("the definition's annotations are not a mapping")
    return {
        "apiVersion": "batch/v1",
        **given,
        "metadata": {**metadata, "namespace": metadata.get("namespace") or task.options["namespace"]},
    }


def _prove_chart(task: Task, work: ChartProof) -> Result:
    namespace, name = task.options["namespace"], task.options["chart"]
    chart = charts.find(task.api, namespace, name)
    if chart is None or not chart.managed:
        raise _bad(f"the chart controller manages no HelmChart {namespace}/{name}")
    release, notes = work.look(chart)
    task.warn(notes)
    return {"version": release.version}


def replace_job(task: Task) -> Result:
    values, name = task.read("timeout", "remove_finalizers", "waivers"), task.options["chart"]
    if bool(name) == bool(task.options["definition"]):
        raise _bad("give either chart or definition")
    work: Replacer
    look: Callable[[], Result]
    if name:
        namespace = task.options["namespace"]
        work = proof = ChartProof(task.api, namespace, name, values["remove_finalizers"], values["waivers"])
        look = partial(_prove_chart, task, proof)
    else:
        definition = _definition(task)
        namespace = definition["metadata"]["namespace"]
        work = own = OwnJob(task.api, definition, values["remove_finalizers"])
        task.waiter.until("checking the definition", own.validate)
        look = own.look
    task.waiter.subject, work.may_change, details = name or work.job, not task.check_mode, {}
    try:
        details = _until(task, look, values["timeout"], lambda _: work)
    except WouldChange:
        task.changed = True
    finally:
        _tell(task, [work])
    return {"changed": task.changed, "job": f"{namespace}/{work.job}", "removed_finalizers": work.removed, **details}
