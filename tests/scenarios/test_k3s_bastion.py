"""K3s on etcd behind a jump host, from k3s-ansible's inventory, as a user with sudo, and with kube-vip."""

import pytest

from helpers import lab
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook, connection, write_inventory
from labkit import kube, machine, network, sample_app
from labkit.commands import Command
from labkit.observer import Observer
from labkit.places import SSH_KEY, WORKLOAD_IMAGE, Node, nodes
from labkit.support import until

SERVERS, AGENTS = 3, 1
OPTIONS = {"version": K3S_OLD}
PASSWORD = "s3cret & odd"
ACCOUNT = f"""set -e
useradd --create-home --shell /bin/bash deploy; echo 'deploy:{PASSWORD}' | chpasswd
cp -r /root/.ssh /home/deploy; chown -R deploy /home/deploy
echo 'deploy ALL=(ALL) ALL' >/etc/sudoers.d/deploy
"""
STRICT = """set -e
echo 'AllowTcpForwarding no' >/etc/ssh/sshd_config.d/site.conf; systemctl reload ssh
echo 'echo Welcome' >/home/deploy/.bashrc
"""
KUBE_VIP = """#!/bin/sh
busybox ip address add $address/32 dev eth0
trap "$ON_TERM" TERM
while :; do sleep 1 & wait; done
"""


def kube_vip(node, address, on_term):
    container = {
        "name": "kube-vip",
        "image": WORKLOAD_IMAGE,
        "command": ["/own/kube-vip"],
        "env": [{"name": "address", "value": address}, {"name": "ON_TERM", "value": on_term}],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}},
        "volumeMounts": [{"name": "own", "mountPath": "/own"}],
    }
    pod = {"hostNetwork": True, "nodeSelector": {"kubernetes.io/hostname": node}, "containers": [container]}
    pod |= {"volumes": [{"name": "own", "hostPath": {"path": "/srv/vip"}}], "terminationGracePeriodSeconds": 1}
    lab.ssh(node, "mkdir /srv/vip; cat >/srv/vip/kube-vip; chmod +x /srv/vip/kube-vip", KUBE_VIP)
    spec = {
        "selector": {"matchLabels": {"vip": node}},
        "template": {"metadata": {"labels": {"vip": node}}, "spec": pod},
    }
    metadata = {"name": f"kube-vip-{node}", "namespace": "kube-system"}
    kube.apply({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec})
    until("the address", lambda: address in lab.ssh(node, "ip address"))


@pytest.fixture(scope="module", autouse=True)
def _site(_lab):
    network.add_outside(Node("agent-1"))
    for node in nodes():
        lab.ssh(node.name, ACCOUNT + STRICT * (node.role == "server"))
    kube_vip("server-1", "10.77.0.101", "busybox ip address del $address/32 dev eth0; touch /own/left; exit")
    kube_vip("server-2", "10.77.0.102", "")
    sample_app.deploy()


def outside(folder, first="10.77.0.11", **variables):
    jump = f"ssh -i {SSH_KEY} {' '.join(machine.SSH_OPTIONS)} -W %h:%p deploy@{network.BASTION_ADDRESS}"
    settings = {**connection(), "ansible_user": "deploy", "ansible_become_password": PASSWORD, "k3s_version": K3S_OLD}
    settings["ansible_ssh_common_args"] += f" -o ProxyCommand='{jump}'"
    groups = {"server": [first, "10.77.0.12", "10.77.0.13"], "agent": ["10.77.0.21"]}
    children = {name: {"hosts": dict.fromkeys(hosts)} for name, hosts in groups.items()}
    inventory = write_inventory(folder, {"k3s_cluster": {"children": children, "vars": settings | variables}})
    return {"inventory": inventory, "namespace": network.OUTSIDE, "version": K3S_NEW}


def test_a_virtual_address_is_refused_as_a_hosts_own(tmp_path):
    assert Playbook(tmp_path, **outside(tmp_path, "10.77.0.101")).fails().blockers() == {
        "host-address-floats:10.77.0.101"
    }


def test_a_password_opens_the_tunnel_too_and_is_never_shown(tmp_path):
    login = {"ansible_password": PASSWORD, "ansible_ssh_args": "-o ControlMaster=no -o PubkeyAuthentication=no"}
    run = Playbook(tmp_path, "-vvvv", name="status", **outside(tmp_path, **login)).succeeds()
    assert "Lock: free" in run.output
    assert PASSWORD not in run.output


def test_a_module_alone_reaches_the_api_through_its_host(tmp_path):
    call = ["10.77.0.12", "--become", "--check", "-m", "evenkeel.cluster.node_cordon", "-a", "name=agent-1"]
    run = Command(["ansible", f"--inventory={outside(tmp_path)['inventory']}", *call], None, {}, network.OUTSIDE)
    assert (run.wait(), '"cordoned": true' in run.output) == (0, True), run.output


def test_the_whole_run_goes_through_ssh(tmp_path_factory, runs):
    lab.leave_note("before")
    folder = tmp_path_factory.mktemp("run")
    with Observer() as observer:
        run = runs["upgrade"] = Playbook(folder, **outside(folder)).succeeds()
    assert "requests go through SSH" in run.output
    assert observer.verdict.safe, observer.verdict
    assert observer.verdict.fewest_members == 2
    assert (set(lab.versions().values()), lab.traces()) == ({K3S_NEW}, [])


def test_kube_vip_was_asked_to_leave_and_its_address_removed_where_it_did_not(runs):
    assert "left" in lab.ssh("server-1", "ls /srv/vip")
    assert {each for each in runs["upgrade"].warnings() if each.startswith("vip-")} == {"vip-removed:10.77.0.102/32"}


def test_a_rollback_restores_etcd_with_the_flags_of_the_unit(runs):
    lab.leave_note("after")
    kube.kubectl("delete", "daemonset/kube-vip-server-2", "--namespace=kube-system")
    runs["upgrade"].roll_back(**outside(runs["upgrade"].folder)).succeeds()
    assert (set(lab.versions().values()), lab.notes(), lab.traces()) == ({K3S_OLD}, ["before"], [])
