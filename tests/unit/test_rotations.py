"""Rotating certificates."""

from dataclasses import replace

import pytest

from helpers.clusters import OLD, inspected, survey, with_host
from plugins.module_utils.host import rotation
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.hosts import certificates, host_checks
from plugins.module_utils.rules.plans import final_check, preflight, reboots, rotations
from plugins.module_utils.rules.plans.job_kinds import PLAYBOOKS

DATA = "/var/lib/rancher/rke2"
KUBELET, AUTHORITY = f"{DATA}/agent/client-kubelet.crt", f"{DATA}/server/tls/client-ca.crt"


def expired(seen, *names):
    for name in names:
        seen = inspected(seen, name, certificates={KUBELET: -1})
    return seen


def test_expired_nodes_come_in_upstreams_order():
    seen = expired(survey(3, 1), "agent-1", "server-1", "server-2", "server-3")
    seen = with_host(with_host(seen, "server-1", datastore="remote", etcd=None), "server-3", control_plane={})
    assert [host.node for host in rotations.without_drain(seen.hosts)] == [
        "server-3",
        "server-2",
        "server-1",
        "agent-1",
    ]


def test_a_node_that_still_works_is_drained_although_some_certificate_has_expired():
    seen = inspected(survey(), "server-1", certificates={f"{DATA}/server/tls/client-scheduler.crt": -1, AUTHORITY: -1})
    assert rotations.without_drain(seen.hosts) == []


def test_a_renewal_that_broke_off_goes_on():
    seen = with_host(
        survey(), "server-2", restart_unfinished=True, restart_job="rotate_certificates", restart_had_expired=True
    )
    assert [host.node for host in rotations.without_drain(seen.hosts)] == ["server-2"]


@pytest.mark.parametrize(
    ("job", "was_unfinished", "is_unfinished", "has_finished"),
    [
        ("rotate_certificates", True, False, True),
        ("rotate_certificates", True, True, False),
        ("rotate_certificates", False, False, False),
        ("reboot", True, False, False),
    ],
)
def test_only_a_rotation_that_has_finished_since_the_discovery_spares_a_renewal(
    job, was_unfinished, is_unfinished, has_finished
):
    discovered = replace(survey().hosts[0], restart_job=job, restart_unfinished=was_unfinished)
    now = replace(discovered, restart_unfinished=is_unfinished)
    assert rotations.has_finished_since(discovered, now) == has_finished


def test_a_member_is_waited_for_only_if_it_can_find_a_quorum():
    hosts = survey(5, 0).hosts
    assert not rotations.can_come_up(hosts, ["server-3", "server-4", "server-5"])
    assert rotations.can_come_up(hosts, ["server-4", "server-5"])
    assert not rotations.can_come_up([replace(host, control_plane={}) for host in hosts], [])


@pytest.mark.parametrize(("days", "told"), [(-2, ["authority-expired"]), (200, ["authority-expiring"]), (400, [])])
def test_an_authority_that_ends_is_told_once(days, told):
    seen = inspected(survey(version=OLD), "server-1", certificates={AUTHORITY: days, KUBELET: 5})
    seen = inspected(seen, "agent-1", certificates={f"{DATA}/agent/client-ca.crt": days})
    current = reboots.RollingReboot("a", reboots.CERTIFICATES, "", "")
    findings = preflight.check_same_release(
        seen, reboots.make(seen, current), PLAYBOOKS["rotate_certificates"], None, current
    )
    assert [each.id for each in findings] == told


def test_verify_fails_on_an_expired_certificate():
    seen = expired(survey(version=OLD), "agent-1")
    assert [(each.id, each.blocks) for each in final_check.audit(seen, final_check.as_plan(seen))] == [
        ("certificate-expired", True)
    ]


@pytest.mark.parametrize(("days", "severities"), [(-1, ["blocker"]), (30, ["warning"]), (364, [])])
def test_a_restart_that_has_not_renewed_a_certificate_says_so(days, severities):
    host = inspected(survey(), "server-1", certificates={KUBELET: days, AUTHORITY: 5}).hosts[0]
    assert [each.severity for each in host_checks.not_renewed(host)] == severities


@pytest.mark.parametrize(("served", "is_done"), [("new", True), ("old", False), ("", False)])
def test_a_rotation_is_done_only_when_a_new_certificate_is_served(served, is_done, tmp_path, monkeypatch):
    monkeypatch.setattr(rotation, "_served", lambda *_: served)
    monkeypatch.setattr(certificates, "fingerprint", str)
    agent = Installation("agent", tmp_path, tmp_path, {"node-name": "one"})
    assert (list(rotation.not_renewed(agent, ["old"])) == []) == is_done
