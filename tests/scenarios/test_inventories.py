"""The inventories, mirrors and input that people have. Each test goes as far as the plan."""

import json
from urllib.parse import quote

import pytest

from helpers import lab, releases
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook, connection, write_inventory
from labkit import authority, kube, mirror, processes, release

SERVERS, AGENTS = 1, 1
SERVER, AGENT, NOBODY = ({"ansible_host": f"10.77.0.{number}"} for number in (11, 21, 99))
BOTH = ["server-1", "agent-1"]
LOCALHOST = {"localhost": {"ansible_connection": "local"}}


@pytest.fixture(autouse=True)
def _nothing_is_disturbed():
    before = processes.services()
    yield
    assert (processes.services(), lab.traces()) == (before, [])


def preflight(folder, groups=None, *flags, **options):
    if groups:
        options["inventory"] = write_inventory(
            folder, {**groups, "all": {**groups.get("all", {}), "vars": connection()}}
        )
    return Playbook(folder, *flags, name="preflight", **options)


def grouped(parent, servers, agents, **variables):
    children = {servers: {"hosts": {"first": SERVER}}, agents: {"hosts": {"10.77.0.21": None}}}
    return {parent: {"children": children, "vars": {"ansible_become": True, **variables}}}


def test_lablabs_inventory_with_a_balancer_beside_it_and_a_left_over_consent_to_downgrades(tmp_path):
    groups = grouped("k8s_cluster", "masters", "workers", rke2_version=OLD, rke2_allow_downgrade=True)
    groups = {"balancers": {"hosts": {"haproxy": NOBODY}}, **groups, "all": {"hosts": LOCALHOST}}
    run = preflight(tmp_path, groups).succeeds()
    assert (run.plan, "host-ignored:haproxy" in run.warnings()) == (BOTH, True)
    assert "downgrade:server-1" in preflight(tmp_path, groups, version="v1.32.2+rke2r1").fails().blockers()


def test_rke2_ansibles_inventory_whose_version_is_taken_only_when_asked(tmp_path):
    groups = grouped("rke2_cluster", "rke2_servers", "rke2_agents", rke2_install_version=NEW, rke2_upgrade=True)
    hint = "evenkeel_version={{ rke2_install_version }}"
    preflight(tmp_path, groups, version=None).fails("evenkeel_version is not set", f"-e '{hint}'")
    assert preflight(tmp_path, groups, f"--extra-vars={hint}", version=None).succeeds().report["target"] == NEW


def test_a_node_outside_the_installers_group_is_still_needed(tmp_path):
    groups = {"k8s_cluster": {"hosts": {"server-1": SERVER}}, "later": {"hosts": {"agent-1": AGENT}}}
    assert preflight(tmp_path, groups).succeeds().plan == BOTH
    groups["later"]["hosts"]["agent-1"] = NOBODY
    assert preflight(tmp_path, groups).fails().blockers() == {"node-not-in-inventory:agent-1"}


def test_two_clusters_are_refused_with_the_way_to_pick_one(tmp_path):
    trusted = "/var/lib/rancher/rke2/agent/server-ca.crt"
    authority.certify(tmp_path / "other", "another cluster")
    groups = {
        "production": {"hosts": {"server-1": SERVER}, "vars": {"evenkeel_version": NEW}},
        "staging": {"hosts": {"agent-1": AGENT}, "vars": {"evenkeel_version": "v1.34.3+rke2r1"}},
    }
    lab.ssh("agent-1", f"mv {trusted} /root; cat >{trusted}", (tmp_path / "other.crt").read_text())
    try:
        run = preflight(tmp_path, groups, version=None).fails("evenkeel_hosts=production", "evenkeel_hosts=staging")
        assert run.blockers() == {"several-clusters:inventory"}
        assert preflight(tmp_path, groups, hosts="production", exclude_nodes="agent-1").succeeds().plan == ["server-1"]
    finally:
        lab.ssh("agent-1", f"mv /root/server-ca.crt {trusted}")


def test_the_status_has_a_row_for_each_cluster_although_one_cannot_be_reached(tmp_path):
    trusted = "/var/lib/rancher/rke2/agent/server-ca.crt"
    authority.certify(tmp_path / "other", "another cluster")
    groups = {
        "production": {"hosts": {"server-1": SERVER}, "vars": {"evenkeel_version": "v1.34.3+rke2r1"}},
        "staging": {"hosts": {"agent-1": AGENT}, "vars": {"evenkeel_version": OLD, "evenkeel_cluster_name": "Test"}},
        "edge": {"hosts": {"lost": NOBODY}},
        "all": {"vars": connection()},
    }
    lab.ssh("agent-1", f"mv {trusted} /root; cat >{trusted}", (tmp_path / "other.crt").read_text())
    try:
        run = Playbook(tmp_path, name="status", version=None, inventory=write_inventory(tmp_path, groups))
        run.fails("Cannot reach lost", "0 of 1 read")
    finally:
        lab.ssh("agent-1", f"mv /root/server-ca.crt {trusted}")
    rows = json.loads((tmp_path / "evenkeel-report/status.json").read_text())["clusters"]
    assert {x["name"]: (x["versions"], x["behind"], x["next_hop"], x["unread"]) for x in rows} == {
        "production": ({OLD: 1}, "2 minor versions", "v1.33.7+rke2r3", []),
        "Test": ({OLD: 1}, "no", None, []),
        "edge": ({}, None, None, ["lost"]),
    }
    assert [each["first_certificate"]["days"] > 0 for each in rows if each["versions"]] == [True, True]


def test_a_host_without_systemd_is_named_and_can_be_excluded_by_that_name(tmp_path):
    groups = {"nodes": {"hosts": {"first": SERVER, "second": AGENT}}}
    lab.ssh("agent-1", "mv /run/systemd/system /run/systemd/hidden")
    try:
        preflight(tmp_path, groups).fails("does not run systemd", "-e evenkeel_exclude_nodes=agent-1")
        assert preflight(tmp_path, groups, exclude_nodes="agent-1").succeeds().plan == ["server-1"]
    finally:
        lab.ssh("agent-1", "mv /run/systemd/hidden /run/systemd/system")


def test_a_windows_node_is_named_and_can_be_excluded(tmp_path):
    hosts = {"win-1": {**NOBODY, "ansible_connection": "winrm"}, "server-1": SERVER, "agent-1": AGENT}
    status = {"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"kubeletVersion": "v1.32.3"}}
    metadata = {"name": "win-1", "labels": {"kubernetes.io/os": "windows"}}
    kube.apply({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
    try:
        assert preflight(tmp_path, {"nodes": {"hosts": hosts}}).fails().blockers() == {"host-unsupported:win-1"}
        assert "host-unsupported:win-1" in preflight(tmp_path).fails("The Node win-1 runs Windows").blockers()
        left = {"exclude_nodes": "win-1", "waivers": "node-not-ready:win-1"}
        assert preflight(tmp_path, {"nodes": {"hosts": hosts}}, **left).succeeds().plan == BOTH
    finally:
        kube.kubectl("delete", "node/win-1")


def test_a_mirror_with_a_private_authority_and_credentials(tmp_path):
    password = "p@ss/word#1"
    with mirror.serving({f"/rke2/{NEW}": release.folder_of(NEW)}, f"me:{password}") as served:
        served.channels["v1.33"] = NEW
        url = served.url.replace("://", f"://me:{quote(password, safe='')}@")
        preflight(tmp_path, artifacts=f"{url}/rke2").fails("is not trusted", "evenkeel_artifacts_ca")
        preflight(tmp_path, artifacts=f"{served.url}/rke2", artifacts_ca=served.ca_file).fails("it wants credentials")
        survey = json.dumps({"evenkeel_artifacts_ca": served.ca_file.read_text().replace("\n", " ")})
        own = {"version": "1.33", "artifacts": f"{url}/rke2", "channel_url": f"{url}/channels"}
        run = preflight(tmp_path, None, f"--extra-vars={survey}", **own).succeeds()
    assert (run.report["target"], release.TARBALL in served.downloads) == (NEW, True)
    assert "word" not in (run.output + json.dumps(run.report)).replace("password", "")


def test_a_target_three_minors_away_is_answered_with_all_that_any_hop_lacks(tmp_path):
    run = preflight(tmp_path, version="v1.35.7+rke2r1").fails("Route: 3 hops", "evenkeel.cluster.fetch")
    hops = ["v1.33.7+rke2r3", "v1.34", "v1.35.7+rke2r1"]
    assert [hop["release"] for hop in run.report["route"]] == hops
    assert [each in run.output for each in (f"Of {hops[0]},", f"no release of {hops[1]}", f"Of {hops[2]},")] == [
        True
    ] * 3


@pytest.mark.parametrize("spelling", [" 1.33.4~rke2r1 ", "v1.33.4", "v1.33"])
def test_a_version_as_people_type_it_with_a_checksum_list_from_windows(tmp_path, spelling):
    sums = releases.linked(tmp_path / "release") / release.CHECKSUMS
    sums.write_bytes(f"\ufeff# checked\n{sums.read_text()}".replace("\n", "\r\n").encode())
    typed = f"--extra-vars={json.dumps({'evenkeel_version': spelling})}"
    assert preflight(tmp_path, None, typed, version=None, artifacts=sums.parent).succeeds().report["target"] == NEW


def test_a_misspelt_variable_is_refused_wherever_it_is_set(tmp_path):
    preflight(tmp_path, drain_timout="1h").fails("did you mean evenkeel_drain_timeout?")
    hosts = {"server-1": SERVER, "agent-1": {**AGENT, "evenkeel_leave_pod": "a/b"}}
    assert preflight(tmp_path, {"nodes": {"hosts": hosts}}).fails().blockers() == {
        "variable-misspelt:evenkeel_leave_pod"
    }


def test_a_tarball_that_reaches_outside_its_folder_is_refused_on_the_controller(tmp_path):
    folder = releases.repack(releases.linked(tmp_path / "release"), lambda files: files.update({"/etc/x": b""}))
    assert preflight(tmp_path, artifacts=folder).fails().blockers() == {f"artifact-corrupt:{release.TARBALL}"}
