"""The playbook up to its plan, and bad input. No test here may disturb a node."""

import pytest
import yaml

from helpers import lab, releases
from helpers.playbook import Playbook
from labkit import kube, processes, release
from labkit.places import INVENTORY, Node


@pytest.fixture(autouse=True)
def _nothing_is_disturbed():
    before = processes.services()
    yield
    assert processes.services() == before
    assert lab.traces() == []


def inventory(folder, hosts):
    """An inventory of one group, from names to the last byte of an address."""
    variables = yaml.safe_load(INVENTORY.read_text())["all"]["vars"]
    members = {name: {"ansible_host": f"10.77.0.{number}"} for name, number in hosts.items()}
    (folder / "hosts.yml").write_text(yaml.safe_dump({"all": {"vars": variables, "hosts": members}}, sort_keys=False))
    return folder / "hosts.yml"


def test_check_mode_orders_by_live_role_and_changes_nothing(tmp_path):
    hosts = inventory(tmp_path, {"master": 22, "worker": 11, "other": 21, "localhost": 99})
    footprint = "ls -d /var/lib/evenkeel /var/lib/rancher/rke2/evenkeel/*/* 2>/dev/null; true"
    before = lab.ssh("server-1", footprint)
    log = tmp_path / "ansible.log"
    run = Playbook(tmp_path, "--check", "-vvvvvv", inventory=hosts, env={"ANSIBLE_LOG_PATH": log}).succeeds()
    assert run.plan == ["server-1", "agent-2", "agent-1"]
    assert "the API will be down for a time" in run.output
    assert lab.ssh("server-1", footprint) == before
    assert not (tmp_path / "evenkeel-report").exists()

    admin = lab.ssh("server-1", "cat /etc/rancher/rke2/rke2.yaml")
    key = yaml.safe_load(admin)["users"][0]["user"]["client-key-data"]
    encoded = lab.ssh("server-1", "base64 -w0 /etc/rancher/rke2/rke2.yaml")
    for secret in (key[60:100], encoded[-200:-160], "PRIVATE KEY"):
        assert secret not in run.output + log.read_text()


def test_bad_variables_are_all_named_in_a_report(tmp_path):
    run = Playbook(tmp_path, version=None, drain_timeout="soon")
    run.fails("evenkeel_version is not set", "evenkeel_drain_timeout is not valid")
    assert run.report["status"] == "failed"

    Playbook(tmp_path, version="1.x").fails("'1.x' is not a release")
    earlier = next((tmp_path / "evenkeel-report/earlier").glob("*.md"))
    assert "is not set" in earlier.read_text()
    assert "is not set" in earlier.with_suffix(".html").read_text()


def test_an_empty_inventory_is_a_failure(tmp_path):
    Playbook(tmp_path, inventory=inventory(tmp_path, {})).fails("[no-hosts]")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("v1.32.2+rke2r1", "choose v1.32.3+rke2r1 or later"),
        ("v1.34.3+rke2r1", "v1.33.7+rke2r3 is needed as it is a required stop"),
    ],
)
def test_a_downgrade_or_a_route_without_its_files_is_refused_with_the_cause(tmp_path, version, message):
    Playbook(tmp_path, version=version).fails(message)


def test_every_blocker_comes_in_one_answer(tmp_path, namespace):
    namespace.bare_pod("debug", "agent-1")
    kube.kubectl("cordon", "agent-1")
    folder = releases.linked(tmp_path / "release")
    (folder / release.IMAGES).unlink()
    (folder / release.TARBALL).unlink()
    (folder / release.TARBALL).write_bytes(b"cut off")
    run = Playbook(tmp_path, inventory=inventory(tmp_path, {"server-1": 11, "agent-1": 21}), artifacts=folder).fails()
    assert {(each["id"], each["object"]) for each in run.report["failures"][0]["findings"]} == {
        ("node-not-in-inventory", "agent-2"),
        ("node-cordoned", "agent-1"),
        ("pod-without-controller", f"{namespace.name}/debug"),
        ("artifact-corrupt", release.TARBALL),
        ("artifact-missing", release.IMAGES),
    }
    assert lab.cordoned() == ["agent-1"]
    kube.kubectl("uncordon", "agent-1")


@pytest.mark.slow
def test_a_host_that_is_no_node_is_refused(tmp_path, harm):
    drop_in = "/etc/rancher/rke2/config.yaml.d"
    harm("agent-2", f"mkdir -p {drop_in} && echo 'node-name: stranger' >{drop_in}/name.yaml", f"rm -r {drop_in}")
    Playbook(tmp_path).fails("The host agent-2 calls itself stranger, but the cluster has no such Node.")


@pytest.mark.slow
def test_an_unreachable_host_stops_the_run_unless_it_is_excluded(tmp_path):
    hosts = inventory(tmp_path, {"server-1": 11, "agent-1": 21, "agent-2": 99})
    run = Playbook(tmp_path, "--limit=server-1", inventory=hosts).fails("Cannot reach agent-2")
    assert run.report["status"] == "failed"
    run = Playbook(tmp_path, "--check", inventory=hosts, exclude_nodes="agent-2").succeeds()
    assert run.plan == ["server-1", "agent-1"]


@pytest.mark.slow
def test_a_binary_of_another_version_is_refused_before_any_cordon(tmp_path):
    folder = releases.linked(tmp_path / "release", tarball=lab.OLD)
    run = Playbook(tmp_path, artifacts=folder, exclude_nodes="agent-1,agent-2")
    run.fails(f"says that it is {lab.OLD}, not {lab.NEW}")
    assert "Cordon" not in run.output
    assert "v1.33" not in lab.ssh("server-1", "ls /var/lib/rancher/rke2/agent/images")


@pytest.mark.slow
def test_a_job_is_refused_the_node_of_its_own_pod(tmp_path, namespace):
    namespace.bare_pod("automation-job", "agent-2")
    uid = namespace.pods()["automation-job"]["metadata"]["uid"]
    # The playbook gets the very /etc/hosts that the kubelet gave to that pod.
    hosts = Node("agent-2").folder / f"kubelet/pods/{uid}/etc-hosts"
    in_pod = ["unshare", "--mount", "sh", "-c", f'mount --bind {hosts} /etc/hosts && exec "$@"', "-"]
    run = Playbook(tmp_path, within=in_pod, delete_pods="*/automation-job").fails("Failed before anything was changed")
    assert run.blockers() == {"own-pod:agent-2"}
