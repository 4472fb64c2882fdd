"""A good release meets hosts that a restart breaks, pods that cannot move, and add-ons that do harm."""

import contextlib

from helpers import hooks, lab, networks
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import kube, processes, sample_app
from labkit.observer import Observer

SERVERS, AGENTS = 1, 2
CRASH = "ExecStartPost=/bin/sh -c '(sleep {}; kill -9 $MAINPID) &'"


@contextlib.contextmanager
def drop_in(name, line):
    folder = f"/etc/systemd/system/rke2-{name.partition('-')[0]}.service.d"
    lab.ssh(name, f"mkdir -p {folder}; cat >{folder}/fault.conf; systemctl daemon-reload", f"[Service]\n{line}\n")
    yield
    lab.ssh(name, f"rm -r {folder}; systemctl daemon-reload")


def restart(folder, limit, **variables):
    options = {"version": None, "artifacts": None, "reboot": "restart-only", **variables}
    return Playbook(folder, f"--limit={limit}", name="reboot", **options)


def test_a_node_whose_pods_cannot_start_elsewhere_is_not_restarted(tmp_path):
    sample_app.deploy()
    lab.ssh("agent-1", "mkdir /srv/only-here")
    namespace, before = lab.Namespace("bound"), processes.services()
    volumes = [{"name": "local", "hostPath": {"path": "/srv/only-here", "type": "Directory"}}]
    namespace.workload("Deployment", "app", "agent-1", volumes=volumes, mounts=["local"])
    run = restart(tmp_path, "agent-1", workload_timeout=10, waivers="last-serving-pod:bound/app")
    run.fails("/srv/only-here is not a directory", "uncordoned")
    assert (run.blockers(), processes.services(), lab.traces()) == ({"workload-not-ready:bound/app"}, before, [])
    kube.kubectl("delete", "namespace", "bound")


def test_a_service_that_is_up_for_seconds_and_crashes_is_not_up(tmp_path):
    with drop_in("agent-1", CRASH.format(7)), Observer() as observer:
        restart(tmp_path, "agents", start_timeout=30, workload_timeout=30).fails("[not-started]", "has crashed")
    assert (observer.verdict.restarted, lab.cordoned()) == (["agent-1"], ["agent-1"])
    lab.ssh("agent-1", "systemctl restart rke2-agent")


def test_a_service_that_crashes_in_its_soak_stops_the_run(tmp_path):
    run = restart(tmp_path, "agents", soak="5m")
    run.says("Soak, and check the workloads again]")
    run.says("soaking")
    lab.ssh("agent-1", "kill -9 $(systemctl show -P MainPID rke2-agent)")
    run.fails("agent-1 did not stay up during its soak")
    assert run.results()["agent-2"] == "not-started"
    restart(tmp_path, "agent-1").succeeds()
    kube.kubectl("delete", "configmap", "evenkeel-reboots", "-n=kube-system", "--ignore-not-found")


def test_a_chart_that_is_reinstalled_with_its_crds_fails_the_run_and_names_the_backup(tmp_path):
    run = Playbook(tmp_path, hook_before_drain=hooks.holding(tmp_path))
    run.says("HELD")
    lab.fail_release("kube-system", "secret/sh.helm.release.v1.rke2-snapshot-controller-crd.v1")
    (tmp_path / "go").touch()
    run.fails("[crds-recreated]", "snapshots.lab.invalid")
    assert f"restore the backup {run.report['backups'][0]['id']}" in run.output
    assert lab.versions()["agent-1"] == OLD


def test_no_agent_starts_while_the_new_add_ons_have_broken_dns(tmp_path):
    networks.scale_dns(0)
    run = Playbook(tmp_path, waivers="crds-recreated:cluster", start_timeout=10).fails("cluster DNS")
    assert run.blockers() == {f"node-not-working:{name}" for name in lab.nodes()}
    assert (lab.versions()["agent-1"], lab.cordoned()) == (OLD, [])
    networks.scale_dns(2)


def test_a_node_that_each_restart_cuts_off_stops_the_run_and_stays_cordoned(tmp_path):
    options = {"waivers": "crds-recreated:cluster", "start_timeout": 30}
    with drop_in("agent-1", f"ExecStartPre=-/sbin/ip rule add {networks.BLACKHOLE}"), Observer() as observer:
        run = Playbook(tmp_path, **options).fails(f"agent-1 was reverted to {OLD}, but")
    assert run.blockers() == {"node-not-working:agent-1"}
    assert observer.verdict.safe, observer.verdict
    assert (observer.verdict.restarted, lab.cordoned()) == (["agent-1"], ["agent-1"])
    lab.ssh("agent-1", f"while ip rule del {networks.BLACKHOLE}; do :; done")
    Playbook(tmp_path, **options).succeeds()
    assert (set(lab.versions().values()), lab.traces()) == ({NEW}, [])
