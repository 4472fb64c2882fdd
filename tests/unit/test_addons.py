import base64
import gzip
import json
import os
from dataclasses import replace

import pytest

from plugins.module_utils.cluster import charts as helm
from plugins.module_utils.host import charts
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.addons import addons, rollouts
from plugins.module_utils.rules.addons.addons import Bundled, Chart, Release
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.plans.nodes import Node

CHART = Chart("kube-system", "rke2-coredns", content="new", version="1.47.003", kube_version=">= v1.33.4")
RELEASE = Release("deployed", "1.47.003", ">= v1.33.4")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": "1.46.000"}, "is 1.46.000"),
        ({"kube_version": ">= v1.32.3"}, "for Kubernetes >= v1.32.3, not"),
        ({"status": "failed", "description": "hook failed"}, "is failed (hook failed)"),
        ({"status": "pending-upgrade"}, "pending-upgrade"),
        ({"config_hash": "B" * 63}, "other values"),
    ],
)
def test_only_the_new_release_deployed_is_proof(change, words):
    job_hash = "A" * 63
    assert addons.shortfall(CHART, replace(RELEASE, config_hash="A" * 63), job_hash) == ""
    assert words in addons.shortfall(CHART, replace(RELEASE, **change), job_hash)


@pytest.mark.parametrize(("version", "proven"), [("", True), ("^1.0.0", True), ("v1.47.003", True), ("1.48.0", False)])
def test_a_chart_from_a_repository_is_held_to_a_version_only_if_it_names_one(version, proven):
    assert (addons.shortfall(Chart("a", "b", version=version), RELEASE, "") == "") is proven


def test_the_helmchart_must_be_the_releases_own():
    bundled, old = Bundled("rke2-coredns", "new", "new", "sum"), replace(CHART, content="old")
    assert addons.unapplied(bundled, CHART, "the sum of another server's file") == ""
    assert "not the new release's" in addons.unapplied(replace(bundled, copied="old"), CHART, "sum")
    assert "has not applied" in addons.unapplied(bundled, old, "earlier")
    assert "was changed" in addons.unapplied(bundled, old, "sum")
    assert "was deleted" in addons.unapplied(bundled, None, "sum")


def test_only_a_reinstall_of_a_chart_with_crds_is_a_risk():
    with_crds = replace(RELEASE, crds=["a.b"])
    assert addons.reinstall_risk(CHART, with_crds).id == "addon-reinstalls-crds"
    assert (
        addons.reinstall_risk(CHART, RELEASE)
        is addons.reinstall_risk(replace(CHART, policy="abort"), with_crds)
        is None
    )


@pytest.mark.parametrize(
    ("kind", "status", "absent", "words"),
    [
        ("Deployment", {"replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}, 0, ""),
        (
            "Deployment",
            {"replicas": 2, "updatedReplicas": 2, "availableReplicas": 2, "observedGeneration": 1},
            0,
            "its controller has not seen the change",
        ),
        ("Deployment", {"replicas": 3, "updatedReplicas": 2, "availableReplicas": 2}, 0, "old pods still run"),
        ("StatefulSet", {"replicas": 2, "updatedReplicas": 2, "availableReplicas": 1}, 1, "1 of 2 pods are available"),
        (
            "DaemonSet",
            {"desiredNumberScheduled": 3, "updatedNumberScheduled": 2, "numberAvailable": 3},
            0,
            "2 of 3 pods are new",
        ),
        ("DaemonSet", {"desiredNumberScheduled": 3, "updatedNumberScheduled": 2, "numberAvailable": 2}, 1, ""),
    ],
)
def test_what_is_left_of_a_rollout(kind, status, absent, words):
    item = {"metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": {"observedGeneration": 2, **status}}
    assert rollouts.left(kind, item, absent) == words


def test_a_server_names_the_charts_that_it_has_not_disabled_skipped_or_retired(tmp_path):
    shipped, copied = tmp_path / "data/v1/charts", tmp_path / "server/manifests"
    for folder in (shipped, copied, tmp_path / "data/v1/bin"):
        folder.mkdir(parents=True)
    os.symlink(tmp_path / "data/v1/bin", tmp_path / "bin")
    with pytest.raises(Failure, match="holds no charts"):
        charts.enabled(Installation("server", tmp_path, tmp_path, {"data-dir": str(tmp_path)}))

    new = "spec:\n  chartContent: bmV3\n"
    copies = {
        "on": new.replace("bmV3", '"bmV3"'),
        "old": new.replace("bmV3", "b2xk"),
        "skipped": new,
        "unselected": "# off\n",
    }
    for name in (*copies, "disabled"):
        (shipped / f"{name}.yaml").write_text(new)
    for name, text in {**copies, "users-own": new}.items():
        (copied / f"{name}.yaml").write_text(text)
    (copied / "skipped.yaml.skip").touch()
    listed = charts.enabled(Installation("server", tmp_path, tmp_path, {"data-dir": str(tmp_path)}))
    assert [(each.name, each.shipped == each.copied) for each in listed] == [("old", False), ("on", True)]


def test_a_daemonset_is_excused_only_the_dead_nodes_that_it_counts():
    down = [Node(name, problem="gone", taints=[{"key": "unreachable", "effect": "NoSchedule"}]) for name in "ab"]

    def excused(*tolerations):
        return rollouts.out_of_reach({"spec": {"template": {"spec": {"tolerations": tolerations}}}}, {"a", "c"}, down)

    assert (excused({"operator": "Exists"}), excused()) == (1, 0)


def test_calico_is_held_to_what_its_operator_makes():
    assert ("DaemonSet", "calico-system", "calico-node") in addons.workloads_of("rke2-calico", RELEASE)


def test_a_release_names_its_workloads_and_the_crds_that_an_uninstall_deletes():
    manifest = """---
# Source: a
kind: CustomResourceDefinition
metadata: {name: bare, annotations: null}
---
kind: "CustomResourceDefinition"
metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}
---
kind: DaemonSet
metadata: {name: "1", namespace: null}
---
kind: ConfigMap
data: {text: "kind: Deployment"}
"""
    record = {
        "namespace": "ns",
        "manifest": manifest,
        "info": {"status": "deployed"},
        "chart": {"metadata": {"version": "1"}},
    }
    release = helm.decode(base64.b64encode(gzip.compress(json.dumps(record).encode())), "")
    assert (release.crds, release.workloads) == (["bare"], [("DaemonSet", "ns", "1")])
