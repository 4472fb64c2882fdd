"""A single K3s server, whose reboot takes the API with it."""

from helpers import hooks, lab
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import machine, traps
from labkit.places import Node
from labkit.support import until

SERVERS, AGENTS, OPTIONS = 1, 0, {"version": K3S_OLD}
SERVER = Node("server-1")


def reboot(folder, **options):
    return Playbook(folder, name="reboot", version=None, artifacts=None, **options)


def kill_while_down(run):
    """Afterwards the service is stopped, the restart has died, and so has the run."""
    traps.arm("server", "killed")
    until("the killall", lambda: traps.victim("server", "killed", together=1))
    run.kill()
    machine.console(SERVER, "systemctl stop evenkeel-restart")
    traps.disarm()


def test_a_playbook_that_runs_on_the_node_does_not_reboot_it(tmp_path):
    (tmp_path / "boot").write_text(lab.boots()["server-1"])
    shown = ["unshare", "--mount", "sh", "-c", 'mount --bind boot /proc/sys/kernel/random/boot_id && exec "$@"', "-"]
    reboot(tmp_path, within=shown).fails("[own-node]")


def test_a_reboot_that_broke_off_is_finished_without_the_api(tmp_path):
    before = lab.boots()
    traps.install()
    kill_while_down(reboot(tmp_path))
    run = reboot(tmp_path).succeeds()
    assert (run.results(), traps.restarts(SERVER)) == ({"server-1": "rebooted"}, 2)
    assert lab.boots() != before
    assert (lab.versions(), lab.traces()) == ({"server-1": K3S_OLD}, [])


def test_an_upgrade_that_finds_a_restart_broken_off_backs_up_before_it_swaps(tmp_path):
    kill_while_down(reboot(tmp_path, reboot="restart-only"))
    run = Playbook(tmp_path, version=K3S_NEW, reboot="always", hook_before_drain=hooks.holding(tmp_path))
    run.says("HELD")
    assert "the backup is in" in run.output
    assert K3S_OLD in lab.ssh("server-1", "k3s --version")
    (tmp_path / "go").touch()
    kill_while_down(run)


def test_a_round_of_reboots_leaves_an_unfinished_upgrade_alone(tmp_path):
    reboot(tmp_path).fails("an upgrade began on it")


def test_the_upgrade_is_finished_with_its_reboot(tmp_path):
    before = lab.boots()
    Playbook(tmp_path, version=K3S_NEW, reboot="always").succeeds()
    assert lab.boots() != before
    assert (lab.versions(), lab.traces()) == ({"server-1": K3S_NEW}, [])
