"""Tries the network from a node's probe pod."""

from __future__ import annotations

import time

from ..module_utils.cluster.probes import Probes
from ..module_utils.rules.findings import Trouble
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import baseline, proof
from ..plugin_utils.steps.prober import Prober, Site
from ..plugin_utils.task import Task


def probe(task: Task) -> Result:
    """It never fails, so that the probes of all nodes are judged and removed."""
    run, host, probing = task.run, task.run.host(task.remote.name), task.run.probing.read()
    task.waiter.subject, recorded, shared = host.node, probing.baseline, probing.probes or Probes()
    required = recorded.required_of(host.node) if probing.moment == baseline.AFTER and recorded.passed else None
    try:
        baseline.keep_probes(task, shared)
        own, peers = Site(task, host.node, host.name), proof.peers_of(task, host.node, recorded)
        # All the probes were started together. Were each given its own time, a broken cluster would take hours.
        age, timeout = time.monotonic() - probing.started, task.settings.start_timeout
        left = max(0, min(timeout, proof.PATIENCE_SECONDS) - age)
        cap = max(0, timeout - age) if required else left
        found = Prober(task, shared, own, peers, is_drained=False).prove(required, left, cap)
    except Trouble as trouble:
        with run.probing.edit() as edited:
            edited.troubles += trouble.findings
    else:
        run.proofs.add((probing.moment, found))
    return {}


ActionModule = action(probe, "probe", is_timed=False)
