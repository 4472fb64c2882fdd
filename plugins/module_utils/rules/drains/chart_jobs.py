"""When a drain may take the pod of a HelmChart's Job.

A Helm that is killed half way leaves its release pending or failed, which the next try may answer by uninstalling the
chart. The release's status cannot clear a running pod, as Helm may begin to write at any moment. A Job that fails and
retries holds no drain for long: its container does not run during the back-off.
"""

from __future__ import annotations

from ..findings import RERUN, Finding
from .pods import Pod

BACK_OFFS = ("CrashLoopBackOff", "ImagePullBackOff")
# The kubelet restarts a container at once after its first failure, and waits at least 10 seconds after later ones.
RESTART_SECONDS = 5
# A pod that takes longer than this to start may never start.
START_SECONDS = 30


def in_the_way(pod: Pod, idle_seconds: float) -> Finding | None:
    """`idle_seconds` is for how long the pod has been seen without a running or a new container."""
    patience = RESTART_SECONDS if pod.containers else START_SECONDS
    if not pod.runs and (pod.status in BACK_OFFS or idle_seconds >= patience):
        return None
    doing = "is applying" if pod.runs else "is about to apply"
    problem = f"{pod} {doing} the chart {pod.chart}, and Helm must not be stopped half way."
    remedy = f"see `kubectl logs -n {pod.namespace} {pod.name}`; when it has ended, {RERUN}."
    return Finding("chart-job-running", str(pod), problem, remedy)
