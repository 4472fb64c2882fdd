"""One RKE2 cluster in which no two nodes are installed alike, and which is found on two releases."""

from helpers import lab
from helpers.lab import NEW
from helpers.playbook import Playbook, ad_hoc
from labkit import layouts, processes, release
from labkit.observer import Observer

SERVERS, AGENTS = 2, 1
LAYOUT = {
    "server-1": ["etcd-only", "data-dir"],
    "server-2": ["control-plane-only", "opt", "drop-ins"],
    "agent-1": ["node-id", "cni-archives"],
}
OPTIONS = {"layout": LAYOUT}


def test_a_read_only_prefix_is_refused_before_any_change(tmp_path):
    lab.ssh("server-2", "mount --bind -o ro /opt/rke2 /opt/rke2")
    run = Playbook(tmp_path).fails("Failed before anything was changed")
    lab.ssh("server-2", "umount /opt/rke2")
    assert run.blockers() == {"not-writable:/opt/rke2/bin"}


def test_etcd_goes_before_the_control_plane(tmp_path):
    assert Playbook(tmp_path, "--check").succeeds().plan[:2] == ["server-1", "server-2"]


def test_a_mixed_cluster_is_backed_up_and_brought_level(tmp_path):
    assert "CHANGED" in ad_hoc("server-1", "swap_binary", version=NEW, artifacts=release.folder_of(NEW))
    assert lab.ssh("server-2", "touch /usr/local/file || echo read-only") == "read-only"
    config = "find /etc/rancher -type f -name '*.y*ml' ! -name rke2.yaml | sort | xargs cat"
    before = [lab.ssh(name, config) for name in LAYOUT]
    with Observer() as observer:
        run = Playbook(tmp_path).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert observer.verdict.restarted == ["server-2", "agent-1"]
    assert run.plan == ["server-2", f"rack-21-{lab.ssh('agent-1', 'cat /etc/rancher/node/id')}"]
    assert set(lab.versions().values()) == {NEW}
    assert [each["folder"].startswith(layouts.CUSTOM_DATA) for each in run.report["backups"]] == [True]
    assert [lab.ssh(name, config) for name in LAYOUT] == before


def test_each_node_has_kept_its_layout():
    unit = lab.ssh("server-2", "cat /etc/systemd/system/rke2-server.service")
    assert (NEW in unit, "ExecStart=/opt/rke2/bin/rke2 " in unit) == (True, True)
    assert lab.ssh("agent-1", "ls /var/lib/rancher/rke2/agent/images").split() == [
        "lab.tar.zst",
        "rke2-images-canal.linux-amd64.v1.33.4-rke2r1.tar.zst",
        "rke2-images-core.linux-amd64.v1.33.4-rke2r1.tar.zst",
    ]
    assert lab.ssh("server-1", "ls /var/lib/rancher") == "elsewhere"


def test_an_agent_is_still_an_agent_after_a_reboot():
    lab.reboot("agent-1")
    assert lab.ssh("agent-1", "systemctl is-enabled rke2-server rke2-agent; true").split() == ["disabled", "enabled"]
    assert [each.words[1] for each in processes.scan() if each.node == "agent-1" and each.name == "rke2"] == ["agent"]
