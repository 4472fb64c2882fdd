"""A node that gets its images from a registry, and not from archives."""

import pytest

from helpers import lab
from helpers.lab import NEW
from helpers.playbook import Playbook
from labkit import mirror, oci, processes, release

SERVERS, AGENTS = 1, 0
CNI = "docker.io/rancher/hardened-calico:v3.33.4-build20250101"


@pytest.fixture(scope="module")
def registry():
    """What the registry serves. It starts empty."""
    folders = {}
    with mirror.serving(folders) as served:
        settings = f"mirrors: {{docker.io: {{endpoint: ['{served.url}']}}}}"
        lab.ssh("server-1", "cat >/etc/rancher/rke2/registries.yaml", stdin=settings)
        lab.ssh("server-1", "rm /var/lib/rancher/rke2/agent/images/rke2-*; systemctl restart rke2-server")
        yield folders


def test_an_image_that_the_registry_lacks_stops_the_run_before_any_cordon(tmp_path, registry):
    registry.update(oci.write_registry(tmp_path, [image for image in release.images_of(NEW) if image.name != CNI]))
    before = processes.services()
    run = Playbook(tmp_path).fails(f"Cannot pull {CNI}")
    assert [each["object"] for each in run.report["failures"][0]["findings"]] == [CNI]
    assert (processes.services(), lab.traces()) == (before, [])


def test_the_new_images_are_pulled_and_no_archive_is_added(tmp_path, registry):
    registry.update(oci.write_registry(tmp_path, release.images_of(NEW)))
    Playbook(tmp_path).succeeds()
    assert lab.versions() == {"server-1": NEW}
    assert CNI in lab.images("server-1")
    assert "skipping extract" in lab.start_log("server-1")
    assert lab.ssh("server-1", "ls /var/lib/rancher/rke2/agent/images") == "lab.tar.zst"
