"""Each agent restarts beside an old killall script and mounts that resist."""

import pytest

from helpers import lab
from helpers.lab import NEW
from helpers.playbook import Playbook
from labkit import processes, release

SERVERS, AGENTS = 1, 3
OPTIONS = {"killall_faults": ["deletes-behind-mounts", "unmounts-data-dir", "ignores-data-dir", "keeps-manifests"]}
VOLUME = "/var/lib/kubelet/pods/test/volumes/data"
DISK = "/var/lib/rancher/rke2/disk"
HELD = f"""set -e
mkdir -p /srv/volume /srv/disk {VOLUME} {DISK}; echo precious | tee /srv/volume/file /srv/disk/file
mount --bind /srv/volume {VOLUME}; mount --bind /srv/disk {DISK}
systemd-run --unit=backup --working-directory={VOLUME} sh -c 'exec sleep 3600 <{DISK}/file'
"""


def restart(folder, host):
    task = (
        f"evenkeel.cluster.swap_rke2_binary: {{version: '{NEW}', artifacts: '{release.folder_of(NEW)}', timeout: 5m}}"
    )
    (folder / "own.yml").write_text(f"- hosts: {host}\n  tasks:\n    - {task}\n")
    output = Playbook(folder, name="own.yml").succeeds().output
    assert [each for each in processes.scan() if each.node == host and each.is_older_than(NEW)] == []
    return output


def test_the_old_script_does_delete_files_behind_mounts():
    lab.ssh("agent-1", HELD)
    lab.ssh("agent-1", "rke2-killall.sh; systemctl start rke2-agent")
    assert lab.ssh("agent-1", "find /srv/volume /srv/disk -type f") == ""
    lab.ssh("agent-1", f"systemctl stop backup; umount {VOLUME} {DISK}")


def test_a_script_that_hangs_meets_a_deadline_and_its_work_is_done_without_it(tmp_path):
    lab.ssh("server-1", "echo hangs >/etc/killall-faults; iptables -N KUBE-LEFTOVER")
    assert "[killall-script-failed] `/usr/local/bin/rke2-killall.sh` did not end" in restart(tmp_path, "server-1")
    assert "KUBE-LEFTOVER" not in lab.ssh("server-1", "iptables-save")
    assert [each for each in processes.scan() if each.words[:2] == ("sleep", "infinity")] == []


def test_a_mount_with_a_live_user_is_neither_forced_nor_emptied(tmp_path):
    lab.ssh("agent-1", HELD)
    assert f"[mount-kept] {VOLUME} stays mounted: sleep" in restart(tmp_path, "agent-1")
    assert lab.ssh("agent-1", f"cat {VOLUME}/file {DISK}/file").split() == ["precious"] * 2


def test_a_mount_whose_server_is_gone_is_forced_and_nothing_behind_it_is_deleted(tmp_path):
    # A stopped FUSE server answers nothing, as under a hard NFS mount. The unmount of what lies inside it hangs.
    lab.ssh(
        "agent-2",
        f"""set -e
        mkdir -p /srv/share/part {VOLUME}; echo precious >/srv/share/file
        systemd-run --unit=nfs bindfs -f -o entry_timeout=0,attr_timeout=0 /srv/share {VOLUME}
        until test -e {VOLUME}/file; do sleep 0.1; done
        mount -t tmpfs tmpfs {VOLUME}/part
        systemctl kill --signal=STOP nfs
        """,
    )
    with pytest.raises(Exception, match="exited with 137"):
        lab.ssh("agent-2", f"timeout --signal=KILL 2 ls {VOLUME}; exit $?")
    output = restart(tmp_path, "agent-2")
    assert "[unmount-forced] 2 times:" in output
    assert f"{VOLUME}/part did not unmount within 15s" in output
    assert f"{VOLUME} did not unmount within 15s" in output
    assert VOLUME not in lab.ssh("agent-2", "cat /proc/self/mountinfo")
    assert lab.ssh("agent-2", "cat /srv/share/file") == "precious"


def test_a_mount_in_the_data_dir_stays_and_keeps_its_files(tmp_path):
    lab.ssh("agent-3", f"mkdir {DISK} && mount -t tmpfs tmpfs {DISK} && echo precious >{DISK}/file")
    restart(tmp_path, "agent-3")
    assert lab.ssh("agent-3", f"cat {DISK}/file") == "precious"


def test_a_cluster_without_longhorn_has_no_volumes_to_wait_for(tmp_path):
    task = (
        "- evenkeel.cluster.wait_volumes_healthy: {stable_for: 1h}\n      register: it\n      failed_when: it.longhorn"
    )
    (tmp_path / "own.yml").write_text(f"- hosts: server-1\n  tasks:\n    {task}\n")
    Playbook(tmp_path, name="own.yml").succeeds()
