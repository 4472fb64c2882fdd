"""An operator that owns its pods directly. It makes a pod again only once the one of that name is gone.

A Store with a `job` also keeps one Job running, as a busy CronJob does.
"""

from __future__ import annotations

from labkit.fragile import STORES

from .api import Object, call


def _metadata(store: Object, name: str, labels: dict[str, str]) -> Object:
    own = store["metadata"]
    owner = {"apiVersion": STORES, "kind": "Store", "name": own["name"], "uid": own["uid"], "controller": True}
    return {"name": name, "labels": labels, "ownerReferences": [owner]}


def _keep_pods(store: Object) -> None:
    name, path = store["metadata"]["name"], f"/api/v1/namespaces/{store['metadata']['namespace']}/pods"
    present = {pod["metadata"]["name"] for pod in call("GET", f"{path}?labelSelector=app%3D{name}")["items"]}
    wanted = {f"{name}-{number}" for number in range(store["spec"]["replicas"])}
    for extra in present - wanted:
        call("DELETE", f"{path}/{extra}")
    for missing in sorted(wanted - present):
        call("POST", path, {"metadata": _metadata(store, missing, {"app": name}), "spec": store["spec"]["pod"]})


def _keep_a_job(store: Object) -> None:
    path = f"/apis/batch/v1/namespaces/{store['metadata']['namespace']}/jobs"
    jobs = call("GET", path)["items"]
    if all(job["status"].get("conditions") for job in jobs):
        call("POST", path, {"metadata": _metadata(store, f"migrate-{len(jobs)}", {}), "spec": store["spec"]["job"]})


def tick() -> None:
    for store in call("GET", f"/apis/{STORES}/stores")["items"]:
        _keep_pods(store)
        if "job" in store["spec"]:
            _keep_a_job(store)
