"""An air-gapped upgrade on nodes whose disks are so full that every image without a pin is collected."""

from helpers import lab
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import release, sample_app
from labkit.observer import Observer
from labkit.support import until

SERVERS, AGENTS = 1, 2
FOLDER = "/var/lib/rancher/rke2/agent/images"
NEW_ARCHIVE = "rke2-images.linux-amd64.v1.33.4-rke2r1.tar.zst"


def images_of(version):
    return {image.name for image in release.images_of(version)}


def labelled(name, label):
    return set(lab.ctr(name, f"""images ls -q 'labels."{label}"==pinned'""").split())


def test_staged_images_outlast_the_collection_and_a_restart_of_the_old_release(tmp_path):
    sample_app.deploy()
    for name in lab.nodes():
        lab.ssh(name, "touch /etc/lab-collect-images")
    Playbook(tmp_path, name="stage").succeeds()
    assert [name for name in lab.nodes() if NEW_ARCHIVE in lab.ssh(name, f"ls {FOLDER}; journalctl")] == []

    lab.ssh("agent-2", "systemctl restart rke2-agent")
    until("the import", lambda: release.IMAGES in lab.start_log("agent-2"))
    for name in lab.nodes():
        assert labelled(name, "io.cri-containerd.pinned") >= images_of(NEW)


def test_no_start_imports_or_unpacks_the_release_and_no_pod_loses_its_image(tmp_path):
    with Observer() as observer:
        Playbook(tmp_path).succeeds()
    assert (observer.verdict.safe, observer.verdict.failed_requests) == (True, 0), str(observer.verdict)
    for name in lab.nodes():
        log, present = lab.start_log(name), set(lab.images(name).split())
        assert ("skipping extract" in log, "rke2-images" in log, "lab.tar.zst" in log) == (True, False, True), log
        assert present >= images_of(NEW)
    assert set(lab.images("server-1").split()) >= images_of(OLD)
    until("the old images to go", lambda: not (images_of(OLD) - images_of(NEW)) & set(lab.images("agent-1").split()))


def test_the_next_start_is_as_it_would_be_without_the_collection():
    for name in lab.nodes():
        assert lab.ssh(name, f"ls -A {FOLDER}").split() == ["lab.tar.zst", NEW_ARCHIVE]
        assert labelled(name, "io.cri-containerd.pinned") == labelled(name, "io.cattle.rke2.pinned")
        assert "pins.json" not in lab.ssh(name, "ls /var/lib/evenkeel")
    lab.ssh("agent-1", "rm /etc/lab-collect-images; systemctl restart rke2-agent")
    until("the import", lambda: NEW_ARCHIVE in lab.start_log("agent-1"))
    assert labelled("agent-1", "io.cattle.rke2.pinned") >= images_of(NEW)
