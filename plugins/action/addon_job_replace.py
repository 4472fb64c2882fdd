"""Proves that add-ons are deployed, and replaces a Job that has not deployed its add-on."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from ..module_utils.cluster import charts
from ..module_utils.cluster.addons import ChartProof, OwnJob, Replacer, WouldChange
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import addons, locking, variables
from ..plugin_utils.task import Task


def _definition(task: Task) -> dict[str, Any]:
    given = json.loads(json.dumps(variables.structure_of(task.options["definition"], "definition"), default=str))
    metadata = given.get("metadata") if isinstance(given, dict) and given.get("kind") == "Job" else None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("name"), str):
        raise task.bad_input("definition is not a Job with a metadata.name.")
    if not isinstance(metadata.get("annotations") or {}, dict):
        raise task.bad_input("the definition's annotations are not a mapping.")
    return {
        "apiVersion": "batch/v1",
        **given,
        "metadata": {**metadata, "namespace": metadata.get("namespace") or task.options["namespace"]},
    }


def _prove_chart(task: Task, work: ChartProof) -> Result:
    namespace, name = task.options["namespace"], task.options["chart"]
    chart = charts.find(task.api, namespace, name)
    if chart is None or not chart.managed:
        raise task.bad_input(f"the chart controller manages no HelmChart {namespace}/{name}.")
    release, notes = work.look(chart)
    task.warn(notes)
    return {"version": release.version}


def _prove_one(task: Task, timeout: float, finalizers: list[str], waivers: list[str]) -> Result:
    work: Replacer
    look: Callable[[], Result]
    if name := task.options["chart"]:
        namespace = task.options["namespace"]
        work = chart = ChartProof(task.api, namespace, name, finalizers, waivers)
        look = partial(_prove_chart, task, chart)
    else:
        definition = _definition(task)
        namespace = definition["metadata"]["namespace"]
        work = own = OwnJob(task.api, definition, finalizers)
        task.waiter.until("checking the definition", own.validate)
        look = own.look
    task.waiter.subject, work.may_change, details = name or work.job, not task.check_mode, {}
    task.keep_lock(check_now=False)
    try:
        details = addons.wait(task, look, timeout, lambda _: work)
    except WouldChange:
        task.changed = True
    finally:
        addons.tell_of_changes(task, [work])
    return {"changed": task.changed, "job": f"{namespace}/{work.job}", "removed_finalizers": work.removed, **details}


def _permit(task: Task) -> bool:
    if task.check_mode:
        raise WouldChange
    # A run that had no node to upgrade has not needed the lock until now.
    if task.has_run and not task.run.locked:
        locking.take(task)
        task.keep_lock(check_now=False)
    return True


def _prove_packaged(task: Task, timeout: float, finalizers: list[str], waivers: list[str]) -> Result:
    task.step, task.waiter.subject = "add-ons", "cluster"
    packaged = addons.PackagedAddons(task, finalizers, waivers, partial(_permit, task))
    if task.has_run:
        with task.run.outcome.edit() as outcome:
            outcome.addons_were_tried = True
        addons.prove_with_crds(task, packaged, timeout)
    elif not task.waiter.until("reading the host", task.remote.facts).is_server:
        raise task.bad_input(f"{task.remote.name} is an agent, which has no add-ons.", "run the task on a server.")
    else:
        try:
            task.warn(packaged.prove(timeout))
        except WouldChange:
            task.changed = True
    removed = [each for work in packaged.works.values() for each in work.removed]
    return {"changed": task.changed, "versions": packaged.versions, "removed_finalizers": removed}


def prove(task: Task) -> Result:
    values = task.read("timeout", "remove_finalizers", "waivers").values()
    if sum(bool(task.options[name]) for name in ("chart", "definition", "packaged")) != 1:
        raise task.bad_input("give either chart or definition, or set packaged.")
    return (_prove_packaged if task.options["packaged"] else _prove_one)(task, *values)


ActionModule = action(prove, "add-on")
