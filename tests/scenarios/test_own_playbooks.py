"""Playbooks that a user has built from the roles, or from the modules alone."""

import yaml

from helpers import hooks, lab
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import kube, release, sample_app
from labkit.observer import Observer
from labkit.places import CHECKOUT
from labkit.support import until

SERVERS, AGENTS, OPTIONS = 1, 2, {"version": K3S_OLD}
ROLLING_JOB, MODULES_ALONE = CHECKOUT / "examples/rolling_job", CHECKOUT / "examples/modules_alone.yml"
NO_RELEASE = {"version": None, "artifacts": None}


def own_playbook(folder, *plays):
    (folder / "site.yml").write_text(yaml.safe_dump([{"gather_facts": False, "become": True, **x} for x in plays]))
    return str(folder / "site.yml")


def three_roles(folder, prepare=(), **node):
    roles = [{"hosts": "all", "roles": [f"evenkeel.cluster.{name}"]} for name in ("prepare", "node", "finish")]
    return own_playbook(folder, {**roles[0], **dict(prepare)}, {**roles[1], **node}, roles[2])


def modules_alone(folder, limit, *flags, name=MODULES_ALONE):
    given = f"release={K3S_NEW} release_files={release.folder_of(K3S_NEW)} cluster_kubeconfig={kube.KUBECONFIG}"
    return Playbook(folder, f"--limit={limit}", f"--extra-vars={given}", *flags, name=str(name), **NO_RELEASE)


def test_a_play_that_would_take_several_nodes_or_lose_a_variable_is_refused_before_any_cordon(tmp_path):
    job = {"evenkeel_job": "reboot"}
    Playbook(tmp_path, name=three_roles(tmp_path, {"vars": job}), **NO_RELEASE).fails("give it `serial: 1`")
    playbook = three_roles(tmp_path, {"vars": {**job, "evenkeel_leave_pods": "shop/*"}}, serial=1)
    Playbook(tmp_path, name=playbook, **NO_RELEASE).fails(
        "different values of evenkeel_leave_pods", "restarted no node"
    )
    assert (lab.traces(), [lab.story(name) for name in lab.nodes()]) == ([], [[], [], []])


def test_a_job_fails_if_no_play_takes_a_node_or_its_first_hook_loses_its_host(tmp_path):
    job = {"evenkeel_job": "reboot"}
    playbook = three_roles(tmp_path, {"vars": job}, hosts="!all", serial=1)
    assert len(Playbook(tmp_path, name=playbook, **NO_RELEASE).fails("no play has taken it").blockers()) == 3
    lost = hooks.write(tmp_path, "lost", {"ansible.builtin.ping": {}, "vars": {"ansible_port": 1}})
    run = Playbook(tmp_path, name=three_roles(tmp_path, {"vars": job}, serial=1), hook_before_run=lost, **NO_RELEASE)
    assert (run.wait() != 0, run.blockers()) == (True, {"hook-failed:cluster"})
    assert (lab.traces(), [lab.story(name) for name in lab.nodes()]) == ([], [[], [], []])


def test_the_example_job_is_killed_and_the_same_command_finishes_it(tmp_path):
    assert sum(len(path.read_text().splitlines()) for path in ROLLING_JOB.iterdir()) < 30
    sample_app.deploy()
    boots, job = lab.boots(), {"name": str(ROLLING_JOB / "site.yml"), **NO_RELEASE}
    with Observer() as observer:
        first = Playbook(tmp_path, **job)
        first.says("Node 2 of 3: agent-1")
        until("its cordon", lambda: lab.cordoned() == ["agent-1"])
        first.kill()
        done = lab.boots()["server-1"]
        again = Playbook(tmp_path, **job).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (again.plan, again.report["status"], lab.traces()) == (["agent-1", "agent-2"], "complete", [])
    assert [name for name, boot in lab.boots().items() if boot in (boots[name], done)] == ["server-1"]
    assert done != boots["server-1"]
    assert {lab.ssh(name, "cat /etc/modprobe.d/no-sctp.conf") for name in boots} == {"blacklist sctp"}


def test_the_three_roles_upgrade_in_the_inventorys_order_and_prove_the_add_ons_before_an_agent(tmp_path):
    wait = {"evenkeel.cluster.wait_workloads_ready": {"name": "absent"}, "failed_when": False, "register": "waited"}
    check = {"ansible.builtin.assert": {"that": "waited.findings[0].id == 'node-not-found'"}}
    hook = hooks.write(tmp_path, "hook", wait, check, {"evenkeel.cluster.wait_volumes_healthy": {}})
    playbook = three_roles(tmp_path, serial=1, vars={"evenkeel_hook_after_drain": str(hook)})
    run = Playbook(tmp_path, name=playbook, version=K3S_NEW, stop_after=2).succeeds()
    assert run.results() == {"server-1": "upgraded", "agent-1": "upgraded", "agent-2": "pending"}
    assert run.output.index("Add-ons deployed") < run.output.index("Node 2 of 2")
    assert [step["step"] for step in run.report["steps"]].count("hook after_drain") == 2


def test_a_claim_without_the_roles_holds_the_lock_and_outlives_a_kill(tmp_path):
    (play,) = yaml.safe_load(MODULES_ALONE.read_text())
    play["tasks"][2:2] = yaml.safe_load(hooks.holding(tmp_path).read_text())
    first = modules_alone(tmp_path, "agent-2", name=own_playbook(tmp_path, play))
    first.says("HELD")
    Playbook(tmp_path, version=K3S_NEW).fails("[lock-held]")
    hooks.kill_held(first, tmp_path)
    modules_alone(tmp_path, "agent-1").fails("[node-unfinished]", "agent-2")
    assert lab.cordoned() == ["agent-2"]


def test_the_example_of_the_modules_alone_finishes_that_node(tmp_path):
    modules_alone(tmp_path, "agent-2", "--check").succeeds()
    assert (lab.cordoned(), lab.versions()["agent-2"]) == (["agent-2"], K3S_OLD)
    with Observer() as observer:
        modules_alone(tmp_path, "agent-2").succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (set(lab.versions().values()), lab.traces()) == ({K3S_NEW}, [])


def test_the_add_ons_are_proven_without_a_run(tmp_path):
    task = {"evenkeel.cluster.addon_job_replace": {"packaged": True}, "register": "proven"}
    check = {"ansible.builtin.assert": {"that": ["proven.versions.coredns == '1.33.4'", "proven is not changed"]}}
    Playbook(tmp_path, name=own_playbook(tmp_path, {"hosts": "server-1", "tasks": [task, check]})).succeeds()
    Playbook(tmp_path, name=own_playbook(tmp_path, {"hosts": "agent-1", "tasks": [task]})).fails(
        "run the task on a server"
    )


def test_a_module_in_a_hook_needs_no_preflight(tmp_path):
    wait = {"evenkeel.cluster.wait_volumes_healthy": {"timeout": 30}, "become": True}
    hook = hooks.write(tmp_path, "hook", wait)
    early = Playbook(tmp_path, version=None, hook_on_failure=hook).fails("evenkeel_version is not set")
    assert len(early.report["failures"]) == 1
    Playbook(tmp_path, name="verify", hook_at_end=hook, **NO_RELEASE).succeeds()
