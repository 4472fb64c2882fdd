"""Sees an add-on through: one that is a HelmChart, or one that is a Job of the user's own."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..rules import formats
from ..rules.addons import addons
from ..rules.addons import rollouts as rollout_rules
from ..rules.addons.addons import Chart, Release
from ..rules.findings import RERUN, Failure, Finding, NotYet, hold, refuse, waive
from . import addon_workloads, charts, jobs
from .api import MANAGER, Api, Object, annotations_of
from .jobs import Job

DEFINITION = "evenkeel.cluster/definition"
# With the failure policy `retry`, one Job is one try.
MOST_REPLACEMENTS = 2


class WouldChange(Exception):
    """Raised in place of a change that is not permitted."""


def breakage(api: Api, chart: Chart, waivers: Collection[str]) -> list[Finding]:
    """What is wrong with an add-on before any upgrade, if anything."""
    release = charts.release_of(api, chart)
    if release is None or release.status != "deployed":
        return [addons.broken(chart.name, addons.shortfall(chart, release, ""), waivers)]
    unfinished = addon_workloads.unfinished_in(api, chart.name, release, waivers, {})
    return addons.before_upgrade(chart.name, unfinished, waivers)


def rollouts(
    api: Api, name: str, keys: Iterable[tuple[str, str, str]], waivers: Collection[str], progress: dict[str, float]
) -> list[Finding]:
    return rollout_rules.findings(name, addon_workloads.unfinished(api, keys, waivers, progress), waivers)


class Replacer:
    def __init__(self, api: Api, namespace: str, job: str, finalizers: Collection[str]) -> None:
        self._api, self._namespace, self.job, self._finalizers = api, namespace, job, finalizers
        self.may_change = True
        self.replacements = 0
        self.removed: list[str] = []

    @property
    def changed(self) -> bool:
        return bool(self.replacements or self.removed)

    def _permit(self) -> None:
        if not self.may_change:
            raise WouldChange

    def _current(self) -> Job | None:
        job = jobs.find(self._api, self._namespace, self.job)
        if job and job.terminating:
            if self._finalizers:
                self._permit()
                self.removed += jobs.remove_finalizers(self._api, job, self._finalizers)
            raise jobs.still_there(job)
        return job

    def _delete(self, job: Job) -> NotYet:
        self._permit()
        jobs.delete(self._api, job)
        self.replacements += 1
        return jobs.still_there(job)

    def with_log(self, finding: Finding) -> Finding:
        job = jobs.find(self._api, self._namespace, self.job)
        return replace(finding, problem=finding.problem + jobs.last_words(self._api, job)) if job else finding


class ChartProof(Replacer):
    """The chart controller makes the new Job."""

    def __init__(
        self, api: Api, namespace: str, name: str, finalizers: Collection[str], waivers: Collection[str]
    ) -> None:
        super().__init__(api, namespace, f"helm-install-{name}", finalizers)
        self._waivers = waivers
        self.progress: dict[str, float] = {}

    def look(self, chart: Chart) -> tuple[Release, list[Finding]]:
        """Return the proven release, with its warnings and what was waived."""
        # In this order, a Job that has ended is never judged by a release from before its end.
        job = self._current()
        release = charts.release_of(self._api, chart)
        lack = addons.shortfall(chart, release, addons.hash_of(job.item) if job else "")
        if release and job and job.complete and not lack:
            unfinished = addon_workloads.unfinished_in(self._api, chart.name, release, self._waivers, self.progress)
            left = rollout_rules.findings(chart.name, unfinished, self._waivers)
            hold(left, self.progress)
            return release, left
        state = f"{job} {job.state}" if job else f"the chart controller has not made the Job {self.job}"
        finding = addons.not_deployed(chart.name, "; ".join(filter(None, [lack, state])))
        ended = job is not None and (job.complete or job.failed)
        if job is None or not (ended or (job.backs_off and not self.replacements)):
            raise NotYet(finding)
        if self.replacements >= MOST_REPLACEMENTS:
            raise Failure(self.with_log(finding))
        if release and release.status != "deployed":
            refuse(waive(filter(None, [addons.reinstall_risk(chart, release)]), self._waivers))
        raise self._delete(job)


class OwnJob(Replacer):
    """A Job is up to date if it was made from the same definition, and has not failed."""

    def __init__(self, api: Api, definition: Object, finalizers: Collection[str]) -> None:
        metadata = definition["metadata"]
        super().__init__(api, metadata["namespace"], metadata["name"], finalizers)
        self._sum = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()
        annotations = {**annotations_of(definition), DEFINITION: formats.dump({"sha256": self._sum})}
        self._definition = {**definition, "metadata": {**metadata, "annotations": annotations}}
        self._began = self._made = False

    def validate(self) -> None:
        """Have the API judge the definition before the old Job is given up for it."""
        metadata = {**self._definition["metadata"], "name": None, "generateName": "evenkeel-"}
        self._api.request(
            "POST",
            f"{jobs.path_of(self._namespace)}?dryRun=All&fieldValidation=Strict",
            {**self._definition, "metadata": metadata},
        )

    @property
    def changed(self) -> bool:
        return self._began or super().changed

    def look(self) -> Object:
        job, name = self._current(), f"{self._namespace}/{self.job}"
        if job is None and self._made:
            problem = f"The Job {name} was deleted before it was seen to complete."
            raise Failure(Finding("job-failed", name, problem, "give it a longer ttlSecondsAfterFinished, or none."))
        if job is None:
            self._permit()
            self._began = True
            # "Already exists" is a conflict, and so a reason to look again.
            path = f"{jobs.path_of(self._namespace)}?fieldManager={MANAGER}"
            job, self._made = Job(self._api.request("POST", path, self._definition), []), True
        written = annotations_of(job.item).get(DEFINITION)
        is_ours = (
            written is not None
            and formats.load(written, f"The annotation {DEFINITION} of {job}")["sha256"] == self._sum
        )
        if not is_ours or (job.failed and not self._began):
            if self.replacements >= MOST_REPLACEMENTS:
                raise Failure(
                    Finding("job-failed", name, f"Something else keeps making the {job}.", "stop that first.")
                )
            raise self._delete(job)
        if job.complete:
            return {}
        finding = Finding("job-failed", name, f"The {job} {job.state}.", f"fix the cause, then {RERUN}.")
        raise Failure(self.with_log(finding)) if job.failed else NotYet(finding)
