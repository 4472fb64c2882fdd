"""The last tests here upgrade the shared lab, so this file's name sorts last."""

import pytest

from helpers import lab, releases
from helpers.lab import NEW, OLD
from labkit import kube, processes, release

ENV_FILE = "/usr/local/lib/systemd/system/rke2-server.env"
DISK = "/var/lib/rancher/rke2/disk"
VOLUME = "/var/lib/kubelet/pods/test/volumes/data"


@pytest.fixture
def swap(module):
    return lambda **options: module(
        "swap_rke2_binary", **{"version": NEW, "artifacts": str(release.folder_of(NEW)), **options}
    )


@pytest.fixture
def _no_restart():
    before = processes.services()
    yield
    assert processes.services() == before


@pytest.mark.usefixtures("_no_restart")
def test_check_mode_tells_whether_a_restart_is_due(swap):
    assert swap(on="agent-1", check=True)["changed"]
    assert not swap(on="agent-1", check=True, version=OLD)["changed"]
    assert "v1.33" not in lab.ssh("agent-1", "ls /var/lib/rancher/rke2/agent/images")


@pytest.mark.usefixtures("_no_restart")
@pytest.mark.parametrize(("version", "finding"), [("v1.32.2+rke2r1", "downgrade"), ("v1.34.3+rke2r1", "skipped-minor")])
def test_an_unsafe_step_is_refused(swap, version, finding):
    assert [each["id"] for each in swap(version=version)["findings"]] == [finding]


@pytest.mark.usefixtures("_no_restart")
def test_a_tarball_that_reaches_outside_its_folder_is_refused(swap, tmp_path):
    folder = releases.repack(releases.linked(tmp_path / "release"), lambda files: files.update({"../escaped": b""}))
    assert "'../escaped', which is not a plain file inside the archive" in swap(artifacts=str(folder))["msg"]
    assert lab.ssh("server-1", "find /var/lib/rancher/rke2 -maxdepth 5 -name escaped") == ""


@pytest.mark.slow
@pytest.mark.usefixtures("_no_restart")
def test_images_of_another_release_are_refused(swap, tmp_path):
    folder = releases.linked(tmp_path / "release", images=OLD)
    assert "lacks the image rancher/rke2-runtime:v1.33.4-rke2r1" in swap(on="agent-1", artifacts=str(folder))["msg"]
    assert "v1.33" not in lab.ssh("agent-1", "ls /var/lib/rancher/rke2/agent/images")


def test_a_restart_ends_the_old_release_and_keeps_what_is_the_users(swap):
    lab.ssh(
        "server-1",
        f"""set -e
        echo SITE=ours >>{ENV_FILE}
        mkdir -p /srv/volume {VOLUME} {DISK}; echo precious >/srv/volume/file
        mount --bind /srv/volume {VOLUME}; mount --bind /srv/volume {DISK}
        printf '#!/bin/sh\\nrm -rf {VOLUME}/* {DISK}/*' >/usr/local/bin/rke2-killall.sh
        """,
    )
    config = lab.ssh("server-1", "cat /etc/rancher/rke2/config.yaml")

    result = swap()
    assert [result.get(key) for key in ("changed", "node", "role", "previous")] == [True, "server-1", "server", OLD], (
        result
    )
    assert kube.get("/version")["gitVersion"] == NEW
    assert [each for each in processes.scan() if each.node == "server-1" and each.is_older_than(NEW)] == []
    assert lab.ssh("server-1", "cat /srv/volume/file") == "precious"
    assert lab.ssh("server-1", "findmnt --list --output=TARGET | grep -E 'volumes/data|rke2/disk'") == DISK
    assert "SITE=ours" in lab.ssh("server-1", f"cat {ENV_FILE}")
    assert lab.ssh("server-1", "cat /etc/rancher/rke2/config.yaml") == config
    assert NEW in lab.ssh("server-1", "systemctl cat rke2-server")

    running = processes.services()
    assert not swap()["changed"]
    assert processes.services() == running


@pytest.mark.slow
def test_an_agents_old_archives_stay_in_place(swap):
    assert swap(on="agent-1")["previous"] == OLD
    assert release.IMAGES in lab.ssh("agent-1", "ls /var/lib/rancher/rke2/agent/images").split()
