"""K3s on SQLite, as a named service with its data dir in ExecStart, and an agent under /opt with drop-ins."""

from helpers import lab
from helpers.lab import K3S_NEW, K3S_OLD, NEW
from helpers.playbook import Playbook
from labkit import kube, layouts, processes, release, sample_app
from labkit.observer import Observer
from labkit.support import until

SERVERS, AGENTS = 1, 1
OPTIONS = {"version": "v1.32.2+k3s1", "layout": {"server-1": ["data-dir", "named"], "agent-1": ["opt", "drop-ins"]}}
KILLALL_LOG = "cat /var/log/killall.log 2>/dev/null || true"
IMAGES = "/var/lib/rancher/k3s/data/current/bin/ctr -a /run/k3s/containerd/containerd.sock -n k8s.io images"
LABEL = "system_u:object_r:container_runtime_exec_t:s0"
# The host is reachable through a rule that K3s's killall script removes, from a chain that it leaves.
CILIUM = """set -e
ip link add cilium_host type veth peer name cilium_net
iptables -N KUBE-ALLOW; iptables -A KUBE-ALLOW -j ACCEPT
iptables -N CILIUM_INPUT; iptables -A CILIUM_INPUT -j KUBE-ALLOW; iptables -A CILIUM_INPUT -j DROP
iptables -A INPUT -j CILIUM_INPUT; iptables -A INPUT -i cilium_host -j ACCEPT
"""


def containers():
    return {pod["metadata"]["name"]: pod["status"]["containerStatuses"][0]["containerID"] for pod in sample_app.pods()}


def web_servers():
    return {each.pid for each in processes.scan() if each.name == "httpd" and str(sample_app.PORT) in each.words}


def is_stored(note):
    query = f"select count(*) from kine where name like '%/{note}'"
    script = f"import sqlite3; print(*sqlite3.connect('{layouts.CUSTOM_DATA}/server/db/state.db').execute({query!r}))"
    return lab.ssh("server-1", "python3", script) == "(1,)"


def test_a_release_of_rke2_and_a_minor_step_without_a_drain_are_refused(tmp_path):
    assert Playbook(tmp_path, version=NEW).fails("choose one such as v1.33.4+k3s1").blockers() == {
        "wrong-distribution:server-1",
        "wrong-distribution:agent-1",
    }
    run = Playbook(tmp_path, version=K3S_NEW, keep_pods="yes").fails()
    assert run.blockers() == {"drain-needed:server-1", "drain-needed:agent-1"}


def test_a_patch_release_that_does_not_start_is_reverted_under_its_pods(tmp_path):
    sample_app.deploy()
    before, broken = web_servers(), release.folder_of(K3S_OLD, "exits-at-start")
    run = Playbook(tmp_path, version=K3S_OLD, artifacts=broken, keep_pods="yes", start_timeout="40s")
    run.fails("server-1 was reverted to v1.32.2+k3s1, and is in service again")
    assert web_servers() == before


def test_a_patch_release_restarts_under_the_pods_with_lock_backup_and_proof(tmp_path):
    before = containers(), web_servers()
    with Observer() as observer:
        run = Playbook(tmp_path, version=K3S_OLD, keep_pods="yes").succeeds()
    assert (observer.verdict.most_out, observer.verdict.restarted) == (["server-1"], ["server-1", "agent-1"])
    assert (containers(), web_servers()) == before
    assert set(lab.versions().values()) == {K3S_OLD}
    assert [lab.ssh(name, KILLALL_LOG) for name in run.plan] == ["", ""]
    assert run.report["locked"]
    assert run.report["backups"]
    assert {each["name"]: each["version"] for each in run.report["addons"]}["coredns"] == "1.32.3"
    assert "traefik:3.32.3" in kube.kubectl("get", "deployment/traefik", "-n=kube-system", "-o=wide")


def test_the_shims_that_were_kept_are_no_reason_for_another_restart(tmp_path):
    assert Playbook(tmp_path, version=K3S_OLD).succeeds().plan == []


def test_a_minor_release_restarts_cleanly_and_leaves_the_units_alone(tmp_path_factory, runs):
    lab.leave_note("before")
    until("the note to be stored", lambda: is_stored("before"))
    lab.ssh("agent-1", CILIUM)
    # As system-default-registry would have named it.
    lab.ssh("agent-1", f"{IMAGES} tag docker.io/rancher/mirrored-pause:3.6 site.invalid/rancher/mirrored-pause:3.6")
    settings = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
    lab.ssh("agent-1", f"sed -i '/^sandbox_image/s|\".*rancher/|\"site.invalid/rancher/|' {settings}")
    lab.ssh("agent-1", "python3", f"import os; os.setxattr('/opt/bin/k3s', 'security.selinux', b'{LABEL}')")
    own = "cat /etc/systemd/system/k3s*; cat /etc/rancher/k3s/config.yaml.d/* || true"
    before = [lab.ssh(name, own) for name in ("server-1", "agent-1")]
    with Observer() as observer:
        run = runs["upgrade"] = Playbook(tmp_path_factory.mktemp("run"), version=K3S_NEW, start_timeout="2m").succeeds()
    assert observer.verdict.safe, observer.verdict
    assert set(lab.versions().values()) == {K3S_NEW}
    assert run.report["addons"] == [
        {"name": "coredns", "version": "1.33.4"},
        {"name": "traefik", "version": "33.0.1+up33.0.0"},
    ]
    assert [lab.ssh(name, own) for name in ("server-1", "agent-1")] == before
    assert lab.ssh("server-1", KILLALL_LOG) == layouts.CUSTOM_DATA
    assert (
        lab.ssh("agent-1", "iptables-save | grep '^-A' | grep -vE 'CNI-|KUBE-[^A]'")
        == "-A INPUT -i cilium_host -j ACCEPT"
    )
    assert "site.invalid/rancher/mirrored-coredns-coredns:1.33.4" in lab.ssh("agent-1", f"{IMAGES} ls -q")
    assert "cilium" not in lab.ssh("agent-1", "ip link")
    assert LABEL in lab.ssh("agent-1", "python3", "import os; print(os.getxattr('/opt/bin/k3s', 'security.selinux'))")


def test_an_add_on_that_is_old_again_fails_the_proof(tmp_path):
    image = "rancher/mirrored-coredns-coredns:{}"
    kube.kubectl("set", "image", "deployment/coredns", "-n=kube-system", f"coredns={image.format('1.32.3')}")
    kube.kubectl(
        "set", "image", "deployment/traefik", "-n=kube-system", "traefik=rancher/mirrored-library-traefik:3.32.3"
    )
    until("the old Traefik", lambda: kube.kubectl("rollout", "status", "deployment/traefik", "-n=kube-system"))
    run = Playbook(tmp_path, version=K3S_NEW, addon_timeout="5s")
    run.fails("it was changed after K3s applied it", "its values ask for 3.33.4")
    assert run.blockers() == {"addon-not-deployed:coredns", "addon-not-deployed:traefik"}


def test_a_rollback_restores_the_database(runs):
    lab.leave_note("after")
    runs["upgrade"].roll_back().succeeds()
    assert (set(lab.versions().values()), lab.notes(), lab.traces()) == ({K3S_OLD}, ["before"], [])
    assert "runtimes.yaml" not in lab.ssh("server-1", f"ls {layouts.CUSTOM_DATA}/server/manifests")
