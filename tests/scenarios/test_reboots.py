"""Rounds of reboots and restarts on three servers and an agent, and an upgrade that reboots."""

from base64 import b64encode

from helpers import hooks, lab
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import kube, processes, release, sample_app, traps
from labkit.observer import Observer
from labkit.places import nodes
from labkit.support import until

SERVERS, AGENTS = 3, 1
ASK = "touch /run/reboot-required"


def reboot(folder, *flags, **variables):
    return Playbook(folder, *flags, name="reboot", version=None, artifacts=None, **variables)


def changed(before, after):
    return sorted(name for name in before if before[name] != after[name])


def round_is_open():
    return "evenkeel-reboots" in kube.kubectl("get", "configmaps", "--namespace=kube-system")


def test_where_no_os_asks_nothing_is_done(tmp_path):
    sample_app.deploy()
    run = reboot(tmp_path, reboot="if-required").succeeds()
    assert (run.report["changed"], set(run.results().values())) == (False, {"not-needed"})


def test_a_reboot_that_would_start_another_release_is_refused(tmp_path):
    tarball = b64encode((release.folder_of(NEW) / release.TARBALL).read_bytes()).decode()
    lab.ssh("agent-1", "mv /usr/local/bin/rke2 /root/rke2; base64 -d | tar -xz -C /usr/local bin/rke2", tarball)
    reboot(tmp_path).fails("[restart-changes-release]", "Failed before anything was changed")
    lab.ssh("agent-1", "mv /root/rke2 /usr/local/bin/rke2")


def test_a_round_survives_a_pause_and_a_kill_and_does_no_node_twice(tmp_path):
    traps.install()
    lab.ssh("agent-1", "systemctl disable rke2-agent")
    before = lab.boots()
    with Observer() as observer:
        first = reboot(tmp_path, stop_after=1).succeeds()
        assert (first.report["status"], len(changed(before, lab.boots()))) == ("paused", 1)
        assert "has yet to do" in Playbook(tmp_path, name="status").succeeds().output
        second = reboot(tmp_path)
        second.says("Stop, killall, swap, and start or reboot")
        (victim,) = lab.cordoned()
        until("its reboot", lambda: lab.ssh(victim, "cat /proc/sys/kernel/random/boot_id") != before[victim])
        second.kill()
        third = reboot(tmp_path).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (third.plan[0], third.report["status"]) == (victim, "complete")
    assert sorted(third.results().values()) == ["not-needed", "rebooted", "rebooted", "rebooted"]
    assert (len(changed(before, lab.boots())), [traps.restarts(node) for node in nodes()]) == (4, [1, 1, 1, 1])
    assert (set(lab.versions().values()), lab.traces(), round_is_open()) == ({OLD}, [], False)
    lab.ssh("agent-1", "systemctl enable rke2-agent")


def test_a_plain_restart_begins_a_new_round_and_reboots_nothing(tmp_path):
    boots, services = lab.boots(), processes.services()
    run = reboot(tmp_path, "--limit=agent-1", reboot="restart-only").succeeds()
    assert (changed(services, processes.services()), lab.boots()) == (["agent-1"], boots)
    assert (run.results()["agent-1"], run.report["status"], round_is_open()) == ("restarted", "partial", False)


def test_a_canary_is_taken_again_once_a_file_of_its_hook_has_changed(tmp_path):
    copy = {"ansible.builtin.copy": {"src": "motd", "dest": "/etc/motd"}, "become": True}
    options = {"reboot": "if-required", "hook_patch": hooks.write(tmp_path, "patch", copy)}
    (tmp_path / "motd").write_text("first")
    canary = reboot(tmp_path, "--limit=agent-1,server-2", stop_after=1, **options).succeeds().plan[0]
    (tmp_path / "motd").write_text("corrected")
    run = reboot(tmp_path, "--limit=agent-1,server-2", **options).succeeds()
    assert (canary in run.plan, "its hooks have changed" in run.output, round_is_open()) == (True, True, False)
    assert [lab.ssh(name, "cat /etc/motd") for name in run.plan] == ["corrected"] * 2


def test_a_patch_that_fails_leaves_its_node_out(tmp_path):
    broken = hooks.write(tmp_path, "patch", {"ansible.builtin.command": "false"})
    reboot(tmp_path, "--limit=agent-1", reboot="if-required", hook_patch=broken).fails("[hook-failed]", "is unfinished")
    assert lab.cordoned() == ["agent-1"]


def test_only_a_node_whose_patch_asks_for_it_is_rebooted(tmp_path):
    asks = {"ansible.builtin.command": ASK, "become": True, "when": "inventory_hostname == 'server-2'"}
    boots, services = lab.boots(), processes.services()
    patch = hooks.write(tmp_path, "patch", asks)
    run = reboot(tmp_path, "--limit=agent-1,server-2", reboot="if-required", hook_patch=patch).succeeds()
    assert (changed(boots, lab.boots()), changed(services, processes.services())) == (["server-2"], ["server-2"])
    assert [run.results()[name] for name in run.plan] == ["patched", "rebooted"]
    assert (lab.traces(), round_is_open()) == ([], False)


def test_an_upgrade_reboots_in_the_same_drain_where_the_os_asks(tmp_path):
    for name in ("server-1", "agent-1"):
        lab.ssh(name, ASK)
    traps.install()
    boots = lab.boots()
    with Observer() as observer:
        run = Playbook(tmp_path, reboot="if-required").succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (changed(boots, lab.boots()), set(lab.versions().values())) == (["agent-1", "server-1"], {NEW})
    assert [step["step"] for step in run.report["steps"]].count("drain") == 4
    assert [traps.restarts(node) for node in nodes()] == [1, 1, 1, 1]
