"""Reads what the plan and the final check are made from."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain

from ...module_utils.cluster import (
    attachments,
    drain_facts,
    lock,
    longhorn,
    nodes,
    own_pod,
    pods,
    vms,
    webhooks,
)
from ...module_utils.rules.drains.pods import DrainOptions
from ...module_utils.rules.plans import hops
from ...module_utils.rules.plans.plans import Survey
from ..state.run import Run
from ..task import Task

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def _drain_options(run: Run, host: str) -> DrainOptions:
    own = run.host_state(host).read().settings or run.settings
    lists = own.leave_pods, own.delete_pods, own.waivers
    return DrainOptions(*lists, own.allow_downtime, own.stop_vms, own.keep_pods, patches=bool(own.hook_patch))


def read(task: Task) -> Survey:
    """Its target is the release of the hop that is under way."""
    run, setup = task.run, task.run.setup.read()
    selected = {name: _drain_options(run, name) for name in setup.selected}
    seen = Survey(setup.settings, run.hosts(), nodes.every(task.api), selected, lock.read(task.api))
    return replace(hops.aimed_at(seen, run.hop), own_boot=own_pod.boot_id(), excluded_hosts=setup.excluded)


def with_workloads(task: Task, seen: Survey, names: Sequence[str]) -> Survey:
    """Add what the drains of these nodes will meet."""
    api, base = task.api, task.run.plan.read().longhorn
    if not names:
        return seen
    # JSON has no cycles, but the search for them would take a third of the time. The process ends with this task.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # With two long lists at once, the server writes a page of one while a page of the other is parsed.
    with ThreadPoolExecutor(1) as beside:
        listing = beside.submit(pods.by_node, api)
        seen = replace(
            seen,
            attachments=attachments.on_nodes(api, set(names)),
            storage=longhorn.read(api, base) if base else seen.storage,
            upgrade_plans=api.items_if_defined("upgrade.cattle.io/v1", "plans"),
            daemon_sets=list(api.items("/apis/apps/v1/daemonsets")),
        )
    found = listing.result()
    launchers = (pod for name in names for pod in found.get(name, ()) if pod.is_launcher)
    facts = drain_facts.for_cluster(api, seen.nodes, list(chain.from_iterable(found.values())))
    uses_flannel = any(each.nodes or each.node_statuses for each in facts.webhooks) and webhooks.uses_flannel(api)
    return replace(seen, pods=found, vms=vms.behind(api, launchers), drain_facts=facts, uses_flannel=uses_flannel)
