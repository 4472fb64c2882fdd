"""How a host reads its own installation, and what follows from it."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from helpers.clusters import NEW, order, survey, with_host
from plugins.module_utils.host import addresses, charts, system
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.findings import NotYet
from plugins.module_utils.rules.hosts.etcd import Member
from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.plans import plans
from plugins.module_utils.rules.releases.distributions import K3S
from plugins.module_utils.rules.releases.versions import Version


def k3s(folder, *files, **settings):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).mkdir() if name.endswith("/") else (folder / name).touch()
    settings = {key.replace("_", "-"): value for key, value in {"data_dir": str(folder), **settings}.items()}
    return Installation("server", Path("/usr/local/bin/k3s"), Path("k3s.service"), settings, distribution=K3S)


@pytest.mark.parametrize(
    ("files", "settings", "datastore"),
    [
        (["server/db/state.db", "server/db/etcd/name"], {}, "sqlite"),
        ([], {}, "sqlite"),
        (["server/db/state.db"], {"cluster_init": "true"}, "sqlite"),
        (["server/db/etcd/member/wal/"], {}, "etcd"),
        (["server/db/etcd/member/wal/"], {"datastore_endpoint": "mysql://"}, "etcd"),
        (["server/db/etcd-old-17/"], {}, "etcd"),
        ([], {"server": "https://first:6443"}, "etcd"),
        ([], {"server": "https://first:6443", "datastore_endpoint": "postgres://"}, "external"),
        ([], {"server": "https://first:6443", "disable_etcd": "true"}, "remote"),
    ],
)
def test_k3ss_datastore_is_told_from_its_files_before_its_settings(tmp_path, files, settings, datastore):
    assert k3s(tmp_path, *files, **settings).datastore == datastore


def test_k3s_may_move_its_api(tmp_path):
    assert k3s(tmp_path, bind_address="0.0.0.0").api == k3s(tmp_path, bind_address="::").api == ("127.0.0.1", 6443)
    assert k3s(tmp_path, bind_address="10.0.0.5", https_listen_port="7443").api == ("10.0.0.5", 7443)


def test_manifests_from_before_the_start_prove_nothing(tmp_path, monkeypatch):
    names = ("coredns.yaml", "traefik.yaml", "sub/traefik.yaml.skip", "runtimes.yaml", "users-own.yaml")
    installed, folder = k3s(tmp_path, *(f"server/manifests/{name}" for name in names)), tmp_path / "server/manifests"
    monkeypatch.setattr(system, "started_at", lambda _: 2000)
    for name in names:
        os.utime(folder / name, (1000, 1000))
    with pytest.raises(NotYet, match="has not written its add-ons"):
        charts.packaged(installed)
    for name in set(names) - {"runtimes.yaml"}:
        os.utime(folder / name, (3000, 3000))
    assert [each.name for each in charts.packaged(installed)] == ["coredns"]


def test_a_replaced_file_has_its_selinux_label_before_it_takes_the_old_ones_place(tmp_path, monkeypatch):
    program, labelled = tmp_path / "k3s", []
    program.write_bytes(b"old")
    monkeypatch.setattr(os, "getxattr", lambda path, key: {(program, "security.selinux"): b"exec_t"}[path, key], False)
    monkeypatch.setattr(os, "setxattr", lambda _, __, label: labelled.append((label, program.read_bytes())), False)
    system.replace(program, b"new", 0o755)
    assert (labelled, program.read_bytes()) == ([(b"exec_t", b"old")], b"new")


def test_keepaliveds_addresses_are_told_from_the_hosts_own():
    text = "unicast_src_ip 10.0.0.5\nvirtual_ipaddress {\n  10.0.0.9/24 dev eth0 # api\n  ! 10.0.0.8\n}\n"
    assert addresses.of_keepalived(text) == {"10.0.0.9"}


@pytest.mark.parametrize(
    ("running", "target", "may"),
    [("v1.33.3+k3s1", "v1.33.4+k3s1", True), ("v1.32.9+k3s1", "v1.33.4+k3s1", False), ("v1.33.3+rke2r1", NEW, False)],
)
def test_only_a_patch_release_of_k3s_may_keep_the_pods(running, target, may):
    host = Host("n", "agent", on_disk=running, running=running, flavor=Version.parse(running).flavor)
    refusals = [each.id for each in host.obstacles(Version.parse(target), keep_pods=True)]
    assert refusals == ([] if may else ["drain-needed"])


def split():
    seen = with_host(survey(2, 0), "server-1", etcd=None, datastore="remote")
    return with_host(seen, "server-2", control_plane={}, etcd=Member("", 1, 0, leads=True))


def test_servers_with_only_etcd_go_first_although_one_leads():
    assert order(split()) == ["server-2", "server-1"]


def test_the_only_etcd_member_is_finished_without_the_api_although_an_apiserver_answers():
    down = with_host(
        split(), "server-2", etcd=replace(Member("it does not answer"), runs=False), restart_unfinished=True
    )
    assert [host.name for host in plans.stranded(down.hosts)] == ["server-2"]
