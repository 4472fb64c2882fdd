"""Two K3s servers on an external datastore, one of which pulls its images, and a channel that moves."""

import pytest

from helpers import lab
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import mirror, oci, release
from labkit.observer import Observer

SERVERS, AGENTS = 2, 0
IMAGES = "/var/lib/rancher/k3s/agent/images"
OPTIONS = {"version": K3S_OLD, "datastore": "external"}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    """It is server-2's registry too."""
    folders = oci.write_registry(tmp_path_factory.mktemp("registry"), release.images_of(K3S_NEW))
    with mirror.serving({f"/k3s-io/k3s/releases/download/{K3S_NEW}": release.folder_of(K3S_NEW), **folders}) as served:
        settings = f"mirrors: {{docker.io: {{endpoint: ['{served.url}']}}}}"
        lab.ssh("server-2", "cat >/etc/rancher/k3s/registries.yaml", stdin=settings)
        lab.ssh("server-2", f"rm {IMAGES}/k3s-*; systemctl restart k3s")
        yield served


def stable(folder, proxy, **variables):
    """From upstream's own addresses, for which the proxy answers."""
    env = {"https_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
    return Playbook(folder, version="stable", artifacts=None, artifacts_ca=proxy.ca_file, env=env, **variables)


@pytest.mark.parametrize(
    ("named", "blocker"),
    [("v1.32.2+k3s1", "downgrade:server-1"), ("v1.33.9+k3s1", "artifact-missing:sha256sum-amd64.txt")],
)
def test_a_channel_that_names_an_older_release_or_one_without_files_is_refused(tmp_path, proxy, named, blocker):
    proxy.channels["stable"] = named
    assert (
        blocker in stable(tmp_path, proxy).fails(f"stable is {named}", "Failed before anything was changed").blockers()
    )


def test_the_user_must_confirm_a_backup_of_their_own(tmp_path, proxy):
    proxy.channels["stable"] = K3S_NEW
    assert stable(tmp_path, proxy).fails().blockers() == {"backup-yours:datastore"}


def test_a_resumed_run_keeps_the_release_although_the_channel_has_moved(tmp_path, proxy):
    with Observer() as observer:
        first = stable(tmp_path, proxy, waivers="backup-yours:datastore")
        first.says("Node 2 of 2")
        first.kill()
        proxy.channels["stable"] = "v1.33.9+k3s1"
        second = stable(tmp_path, proxy).succeeds()
    assert f"stable is {K3S_NEW}, as it was when this upgrade began" in second.output
    assert observer.verdict.safe, observer.verdict
    assert (set(lab.versions().values()), lab.traces()) == ({K3S_NEW}, [])


def test_the_server_without_archives_has_pulled_the_new_images():
    ctr = "/var/lib/rancher/k3s/data/current/bin/ctr -a /run/k3s/containerd/containerd.sock -n k8s.io images ls -q"
    assert all(image in lab.ssh("server-2", ctr) for image in ("traefik:3.33.4", "coredns:1.33.4"))
    assert lab.ssh("server-2", f"ls {IMAGES}") == "lab.tar.zst"


def test_the_next_upgrade_asks_the_channel_again(tmp_path, proxy):
    stable(tmp_path, proxy).fails("stable is v1.33.9+k3s1, says the channel server")
