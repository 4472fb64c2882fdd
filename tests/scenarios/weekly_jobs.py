"""The story of the jobs that keep the release: configure, take_out, bring_back and rotate_certificates.

test_weekly_rke2.py and test_weekly_k3s.py each tell it in a lab of their own.
"""

import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from helpers import lab
from helpers.playbook import Playbook
from labkit import kube, machine, places, processes, sample_app, traps
from labkit.observer import Observer
from labkit.places import Node
from labkit.support import until

PASSWORD, LIFETIME = "correct-horse-battery", "CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS"


def job(name, folder, *flags, **options):
    return Playbook(folder, *flags, name=name, version=None, artifacts=None, **options)


def program():
    return places.program_of(lab.versions()["server-1"])


def unit(name):
    return (Node(name).folder / "unit").read_text()


def max_pods():
    return {name: item["status"]["capacity"]["pods"] for name, item in lab.nodes().items()}


def files_on(name):
    return lab.ssh(
        name, "cd /etc/rancher; find rke2 k3s -type f ! -name k3s.yaml ! -name rke2.yaml 2>&- | sort | xargs -r md5sum"
    )


def kill_at(run, role, state):
    """The host goes on with its restart."""
    traps.install()
    traps.arm(role, state)
    node = until(f"the state {state}", lambda: traps.victim(role, state, together=1) or run.is_silent, 600)
    assert not run.is_silent, run.output
    run.kill()
    traps.disarm()
    return node.name


@pytest.fixture
def config(tmp_path):
    folder = tmp_path / "config"
    (folder / "config.yaml.d").mkdir(parents=True)
    (folder / "config.yaml.d/60-pods.yaml.j2").write_text('kubelet-arg+: ["max-pods={{ pods | default(150) }}"]\n')
    (folder / "registries.yaml").write_text(
        f"configs:\n  shop.invalid:\n    auth: {{username: a, password: {PASSWORD}}}\n"
    )
    (folder / "old.txt.absent").touch()
    return folder


def test_the_plan_shows_the_change_without_its_secrets_and_refuses_what_cannot_work(tmp_path, config):
    sample_app.deploy()
    lab.ssh("agent-1", f"mkdir -p /etc/rancher/{program()}; cd /etc/rancher/{program()}; touch old.txt mine.txt")
    before = processes.services(), files_on("agent-1")
    run = job("configure", tmp_path, "--check", "--diff", "-vvv", config_dir=config).succeeds()
    assert "+- max-pods=150" in run.output
    assert ("shop.invalid" in run.output, "remove old.txt" in run.output, PASSWORD in run.output) == (True, True, False)

    (config / "config.yaml.d/70-bad.yaml").write_text("data-dir: /srv\nkubelet-arg+: [config=/etc/nowhere.yaml]\n")
    run = job("configure", tmp_path, config_dir=config).fails("Failed before anything was changed")
    assert {"config-fixed:agent-1:data-dir", "will-not-start:server-1:kubelet-arg:config"} <= run.blockers()
    assert (processes.services(), files_on("agent-1"), lab.traces()) == (*before, [])


def test_a_change_shows_on_every_node_although_the_run_is_killed(tmp_path, config):
    with Observer() as observer:
        kill_at(job("configure", tmp_path, config_dir=config), "server", "killed")
        run = job("configure", tmp_path, config_dir=config).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (set(max_pods().values()), set(observer.verdict.restarts.values())) == ({"150"}, {1})
    assert (set(run.results().values()), lab.traces()) == ({"configured"}, [])
    listed = lab.ssh(
        "agent-1", f"cd /etc/rancher/{program()}; find . -type f ! -name config.yaml -printf '%P %m\\n' | sort"
    )
    assert listed.splitlines() == ["config.yaml.d/60-pods.yaml 600", "mine.txt 644", "registries.yaml 600"]


def test_a_second_run_restarts_no_node(tmp_path, config):
    before, registries = processes.services(), f"/etc/rancher/{program()}/registries.yaml"
    lab.ssh("agent-1", f"chmod 644 {registries}")
    run = job("configure", tmp_path, config_dir=config).succeeds()
    assert (set(run.results().values()), processes.services()) == ({"not-needed"}, before)
    assert lab.ssh("agent-1", f"stat -c %a {registries}") == "600"


def test_a_change_that_keeps_the_kubelet_from_starting_harms_one_node(tmp_path, config):
    before = {name: files_on(name) for name in lab.nodes()}
    with Observer() as observer:
        run = job("configure", tmp_path, "-epods=many", config_dir=config)
        run.fails("was reverted to its old configuration, and is in service again", "max-pods")
    assert (observer.verdict.safe, len(observer.verdict.restarted)) == (True, 1), observer.verdict
    assert {name: files_on(name) for name in lab.nodes()} == before
    assert (set(max_pods().values()), lab.traces()) == ({"150"}, [])


def test_the_host_reverts_such_a_change_without_a_controller(tmp_path, config):
    before = files_on("agent-1")
    kill_at(job("configure", tmp_path, "-epods=many", "--limit=agent-1", config_dir=config), "agent", "swapped")
    until("its old files", lambda: files_on("agent-1") == before, 240)

    run = job("configure", tmp_path, "-epods=140", "--limit=agent-1", config_dir=config).succeeds()
    assert "reverted by itself to its old configuration" in run.output
    assert (max_pods()["agent-1"], lab.traces()) == ("140", [])


def kill_once_cordoned(run, name, *, cordoned):
    until("the cordon to change", lambda: (name in lab.cordoned()) == cordoned or run.is_silent)
    assert not run.is_silent, run.output
    run.kill()


def test_a_node_is_taken_out_switched_off_and_brought_back(tmp_path):
    node, reason = {"node": "agent-1"}, "its disk is failing"
    job("take_out", tmp_path, "--check", reason=reason, **node).succeeds()
    assert lab.traces() == []
    kill_once_cordoned(job("take_out", tmp_path, reason=reason, **node), "agent-1", cordoned=True)
    assert "may be switched off" in job("take_out", tmp_path, reason=reason, **node).succeeds().output
    assert [pod for pod in lab.pods(sample_app.NAMESPACE).values() if pod["spec"]["nodeName"] == "agent-1"] == []
    job("take_out", tmp_path, node="server-1", reason="dust").fails("[taken-out]", reason)

    with machine.switched_off(Node("agent-1")):
        upgrade = Playbook(tmp_path, version=lab.K3S_NEW if program() == "k3s" else lab.NEW)
        upgrade.fails("[taken-out] agent-1 was taken out by root@", reason, "bring_back")
        assert reason in job("status", tmp_path).succeeds().output
    kill_once_cordoned(job("bring_back", tmp_path, **node), "agent-1", cordoned=False)
    run = job("bring_back", tmp_path, **node).succeeds()
    assert (run.results()["agent-1"], lab.traces()) == ("brought-back", [])
    assert [each["node"] for each in run.report["proofs"] if each["moment"] == "one-node"] == ["agent-1"]


def served():
    """The certificate of each kubelet and each apiserver."""
    tls, found = ssl._create_unverified_context(), {}
    for node in places.nodes():
        for port in (10250, 6443) if node.role == "server" else (10250,):
            with socket.create_connection((node.address, port), 5) as plain, tls.wrap_socket(plain) as connection:
                found[node.name, port] = x509.load_der_x509_certificate(connection.getpeercert(binary_form=True))
    return found


def let_certificates_expire():
    """They get 70 seconds, through upstream's own variable."""
    name = program()
    for role in ("server", "agent"):
        for node in [node.name for node in places.nodes() if node.role == role]:
            lab.ssh(node, f"systemctl set-environment {LIFETIME}=0.0008; systemctl stop {unit(node)}")
            lab.ssh(node, f"{name} certificate rotate; systemctl start --no-block {unit(node)}")
        for node in [node.name for node in places.nodes() if node.role == role]:
            until(f"{node}'s service", lambda node=node: lab.ssh(node, f"systemctl is-active {unit(node)}"))
            lab.ssh(node, f"systemctl unset-environment {LIFETIME}")
    end = max(each.not_valid_after_utc for each in until("every kubelet", served).values())
    until("the last one's end", lambda: datetime.now(UTC) > end + timedelta(seconds=2))


def test_a_cluster_whose_certificates_have_expired_comes_back_with_one_command(tmp_path):
    pods = set(lab.pods(sample_app.NAMESPACE))
    let_certificates_expire()
    old = served()
    job("verify", tmp_path).fails("[certificate-expired]", "evenkeel.cluster.rotate_certificates")
    assert "with no drain" in job("rotate_certificates", tmp_path, "--check").succeeds().output
    assert served() == old

    run = job("rotate_certificates", tmp_path).succeeds()
    assert (set(run.results().values()), "kubeconfig-outdated:cluster" in run.warnings()) == ({"rotated"}, True)
    assert not set(served().values()) & set(old.values())
    assert (set(lab.pods(sample_app.NAMESPACE)), lab.traces()) == (pods, [])
    job("verify", tmp_path).succeeds()


def test_a_rotation_is_finished_after_a_kill(tmp_path):
    old = served()
    with Observer() as observer:
        kill_at(job("rotate_certificates", tmp_path), "server", "swapped")
        run = job("rotate_certificates", tmp_path).succeeds()
    assert (observer.verdict.safe, set(observer.verdict.restarts.values())) == (True, {1}), observer.verdict
    assert [place for place, new in served().items() if new.public_key() == old[place].public_key()] == []
    assert (run.report["status"], lab.traces(), "evenkeel-rotation" in kube.kubectl("get", "cm", "-A")) == (
        "complete",
        [],
        False,
    )
