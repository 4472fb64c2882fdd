"""Whether Calico's operator has done its part. Helm only replaces the operator, which then replaces Calico."""

from __future__ import annotations

from typing import Any, Mapping

CHART = "rke2-calico"
NODE = ("DaemonSet", "calico-system", "calico-node")
# What the operator makes is not in Helm's release.
WORKLOADS = (NODE, ("Deployment", "calico-system", "calico-typha"))


def version_of(release: Mapping[str, Any]) -> str:
    """The Calico that a Helm release's operator deploys. Unknown if the user has chosen another operator."""
    chart = release["chart"]
    shipped, chosen = (
        (values or {}).get("tigeraOperator") or {} for values in (chart.get("values"), release.get("config"))
    )
    is_replaced = chosen.get("version") not in (None, shipped.get("version"))
    return "" if is_replaced else str(chart["metadata"].get("appVersion", ""))


def not_available(version: str, installation: Mapping[str, Any] | None, status: Mapping[str, Any] | None) -> str:
    """Why the operator has not reported this version of Calico as available, if that is so.

    The TigeraStatus names no version, and stays Available from the old operator until the new one has begun. Only
    the Installation's calicoVersion tells the two apart: an operator writes it after it has changed the workloads.
    """
    if installation is None or status is None:
        return f"the {'Installation default' if installation is None else 'TigeraStatus calico'} is missing"
    conditions = {each["type"]: each for each in status.get("status", {}).get("conditions") or ()}
    for kind in ("Degraded", "Progressing"):
        if conditions.get(kind, {}).get("status") == "True":
            message = " ".join(conditions[kind].get("message", "").split())[:300]
            return f"the TigeraStatus calico is {kind} ({message})"
    available = conditions.get("Available", {})
    if available.get("status") != "True":
        return "the TigeraStatus calico is not Available"
    if available.get("observedGeneration", 0) < installation["metadata"]["generation"]:
        return "its operator has not seen the change to the Installation"
    reported = installation.get("status", {}).get("calicoVersion") or "no version"
    return f"its operator reports {reported}, not {version}" if version and reported != version else ""


def not_begun(version: str, calico_node: Mapping[str, Any] | None) -> str:
    """For a cluster with a node that is down: the operator then reports neither Available nor the new version."""
    images = [each["image"] for each in calico_node["spec"]["template"]["spec"]["containers"]] if calico_node else []
    if not version or any(image.partition("@")[0].endswith(f":{version}") for image in images):
        return ""
    return f"its operator has not given calico-node an image with the tag {version}"
