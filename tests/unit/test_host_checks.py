"""The preflight's rules for disks, certificates, configuration and known bad steps."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from helpers.clusters import NEW, found, inspected, survey, with_host
from labkit import authority
from plugins.module_utils.cluster import nodes
from plugins.module_utils.host.inspection import deprecated_apis
from plugins.module_utils.rules.hosts import certificates, disks
from plugins.module_utils.rules.hosts.etcd import Member
from plugins.module_utils.rules.hosts.inspections import Disk
from plugins.module_utils.rules.plans import plans, preflight
from plugins.module_utils.rules.releases.versions import Version
from plugins.plugin_utils.certificates import near_expiry

GIB = 1 << 30
SIZES = {"rke2.linux-amd64.tar.gz": 0, "rke2-images.linux-amd64.tar.zst": GIB, "rke2-images-cilium.linux.tar.zst": GIB}


def text(seen):
    return "\n".join(map(str, preflight.merged(preflight.checks(seen, plans.make(seen)))))


def short_of_space(free, limits, *, backs_up=False, apart=False, **told):
    api = SimpleNamespace(request=lambda *_: {"kubeletconfig": {"evictionHard": limits}})
    thresholds = nodes.eviction_thresholds(api, "server-1")
    one, other = Disk("/data", 1, 100 * GIB, int(free * GIB)), Disk("/", 2, 100 * GIB, 90 * GIB)
    places = {disks.STORE: one, disks.IMAGES: one, disks.PROGRAMS: other, disks.KUBELET: other if apart else one}
    host = inspected(survey(1, 0), "server-1", disks=places, datastore_size=2 * GIB, **told).hosts[0]
    return bool(list(disks.check(host, disks.needs(host, Version.parse(NEW), SIZES, backs_up=backs_up), thresholds)))


def test_archive_unpacked_images_and_backup_all_count():
    assert [short_of_space(free, {}) for free in (6.9, 7.1)] == [True, False]
    assert [short_of_space(free, {}, backs_up=True) for free in (8.9, 9.1)] == [True, False]
    assert not short_of_space(1, {}, staged=["v1.33.4-rke2r1"])


@pytest.mark.parametrize("limit", ["10%", "10Gi", "10737418240"])
def test_the_kubelets_threshold_must_stay_free_on_the_disk_that_it_watches(limit):
    assert [short_of_space(free, {"nodefs.available": limit}) for free in (16.9, 17.1)] == [True, False]
    assert not short_of_space(8, {"nodefs.available": limit}, apart=True)
    assert short_of_space(8, {"imagefs.available": limit}, apart=True)


@pytest.mark.parametrize("limit", ["100%", "plenty", "ten%", "%", ""])
def test_a_threshold_that_is_off_or_cannot_be_parsed_reserves_nothing(limit):
    assert [short_of_space(free, {"nodefs.available": limit}) for free in (6.9, 7.1)] == [True, False]


def test_only_certificates_near_their_end_are_named_by_the_hosts_own_clock(tmp_path):
    for name, days in (("soon", 30), ("late", 400)):
        authority.certify(tmp_path / name, name, days=days)
    soon, late = ((tmp_path / f"{name}.crt").read_text() for name in ("soon", "late"))
    files = {"chain": soon + late, "late": late, "empty": "", "cut": soon[:200], "holed": soon[:100] + soon[-40:]}
    left = near_expiry({name: certificates.first(text) for name, text in files.items()}, time.time() + 40 * 86400)
    assert left == {"chain": pytest.approx(-10, abs=1)}


def test_an_expired_certificate_blocks_and_one_near_its_end_warns():
    seen = inspected(survey(), "server-2", certificates={"/a.crt": -2, "/b.crt": 30})
    assert found(seen) == ["certificate-expired:server-2:/a.crt"]
    assert found(seen, "warning") == ["certificate-expiring:server-2"]
    assert [each.id for each in preflight.without_api(seen.settings, seen.releases, seen.hosts, {})] == [
        "certificate-expired"
    ]


def test_an_alarm_is_named_once_by_its_member_and_a_learner_too():
    seen = survey()
    for name in ("server-1", "server-2", "server-3"):
        seen = with_host(seen, name, etcd=Member("503", 3, 2, alarms={"s2-ab": "NOSPACE"}, learners=["s4-cd"]))
    assert found(seen) == ["etcd-alarm:s2-ab", "etcd-learner:s4-cd"]


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        ({"cluster-cidr": "10.44.0.0/16"}, ["cluster-cidr"]),
        ({"service-cidr": "10.45.0.0/16"}, ["service-cidr"]),
        ({"disable-cloud-controller": "True"}, ["disable-cloud-controller"]),
        ({"cluster-cidr": "['10.42.0.0/16']", "cluster-dns": "10.43.0.10", "embedded-registry": "no"}, []),
    ],
)
def test_servers_must_agree_and_a_default_that_is_spelt_out_agrees(settings, keys):
    assert found(inspected(survey(), "server-2", settings=settings)) == [f"config-mismatch:{key}" for key in keys]


@pytest.mark.parametrize(
    ("now", "target", "first"),
    [
        ("v1.33.4+rke2r1", "v1.34.3+rke2r1", "v1.33.7+rke2r3"),
        ("v1.33.7+rke2r1", "v1.33.11+rke2r1", "v1.33.7+rke2r3"),
        ("v1.32.3+rke2r1", "v1.33.13+rke2r2", "v1.32.11+rke2r3"),
        ("v1.33.4+rke2r1", "v1.33.10+rke2r3", ""),
        ("v1.33.7+rke2r3", "v1.34.3+rke2r1", ""),
        ("v1.32.12+rke2r1", "v1.33.12+rke2r1", ""),
        ("v1.34.1+rke2r1", "v1.35.0+rke2r1", ""),
    ],
)
def test_etcd_reaches_3_6_only_from_3_5_26(now, target, first):
    seen = survey(1, 1, running=now, version=target)
    assert found(seen) == ["known-bad-step:server-1"] * bool(first)
    assert (f"upgrade to {first} first" in text(seen)) == bool(first)
    assert found(with_host(seen, "server-1", datastore="sqlite")) == []


def test_only_apis_that_the_target_drops_are_named():
    gauge = 'apiserver_requested_deprecated_apis{{group="g",removed_release="{}",resource="{}",version="v1beta3"}} 1\n'
    metrics = gauge.format("1.33", "gone") + gauge.format("1.100", "later") + gauge.format("", "kept")
    seen = inspected(survey(), "server-3", deprecated=deprecated_apis(metrics))
    assert found(seen, "warning") == ["api-removed:g/v1beta3/gone"]


def test_a_node_that_is_done_is_not_judged():
    seen = inspected(survey(running=NEW), "agent-1", manager="Rancher", certificates={"/a.crt": -1})
    assert found(seen) == []
    assert "managed-elsewhere:agent-1" in found(
        replace(seen, settings=replace(seen.settings, version="v1.33.5+rke2r1"))
    )
