from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.clusters import NEW, OLD, found, limited, order, survey, with_host, with_node
from plugins.module_utils.rules.drains.pods import Pod, has_refuge
from plugins.module_utils.rules.hosts import etcd
from plugins.module_utils.rules.hosts.etcd import Member
from plugins.module_utils.rules.plans import final_check, plans, preflight
from plugins.module_utils.rules.plans.locks import Lock
from plugins.module_utils.rules.plans.nodes import Node, lasting

WEB = Pod("shop", "web-1", node="server-1", owner_kind="ReplicaSet", owner_name="web")


@given(st.sampled_from([1, 3, 5]), st.integers(0, 6), st.randoms())
def test_a_healthy_cluster_is_never_refused_and_its_servers_go_first(servers, agents, random):
    seen = survey(servers, agents)
    random.shuffle(seen.hosts)
    random.shuffle(seen.nodes)
    assert found(seen) == []
    assert [name.partition("-")[0] for name in order(seen)] == ["server"] * servers + ["agent"] * agents


def test_leaders_go_last():
    seen = replace(with_host(survey(3, 0), "server-1", etcd=Member("", 3, 2, leads=True)), leaders=["server-2"] * 2)
    assert order(seen) == ["server-3", "server-1", "server-2"]


def test_our_unfinished_node_goes_first_and_what_it_causes_is_excused():
    seen = with_node(survey(), "server-3", cordon="upgrade", problem="gone")
    seen = with_host(
        seen, "server-3", service_state="activating", etcd=Member("down", runs=False), restart_unfinished=True
    )
    seen = with_host(seen, "server-1", etcd=Member("", 3, 1))
    assert (order(seen)[0], found(seen)) == ("server-3", [])


def test_the_node_on_the_locks_list_goes_before_one_that_is_only_cordoned():
    seen = with_node(with_node(survey(), "server-1", cordon="upgrade"), "server-2", cordon="upgrade")
    assert order(replace(seen, lock=Lock(out=["server-2"])))[:2] == ["server-2", "server-1"]


def test_a_node_that_was_only_claimed_goes_first_among_its_kind_and_skips_no_gate():
    seen = replace(survey(), lock=Lock(out=["agent-2"]))
    assert order(seen)[3:] == ["agent-2", "agent-1"]
    assert not any(entry.unfinished for entry in plans.make(seen))


def test_an_unfinished_node_outside_the_limit_blocks():
    seen = limited(with_node(survey(), "server-3", cordon="upgrade"), "server-1")
    assert found(seen) == ["node-unfinished:server-3"]


def test_an_unfinished_node_on_the_target_is_finished_without_a_restart():
    plan = plans.make(with_node(survey(running=NEW), "agent-1", cordon="upgrade"))
    assert [(entry.node, entry.action) for entry in plan if entry.due] == [("agent-1", plans.FINISH)]


@pytest.mark.parametrize(
    "flaw",
    [
        {"running": OLD},
        {"on_disk": OLD},
        {"old_processes": ["containerd-shim (7)"]},
        {"control_plane": {"kube-apiserver": "v1.32.3"}},
        {"control_plane": {"kube-scheduler": ""}},
    ],
)
def test_a_new_kubelet_alone_is_not_done(flaw):
    done = survey(running=NEW)
    seen = with_host(done, "server-2", **flaw)
    assert order(done) == final_check.check(done, plans.make(done)) == []
    assert order(seen) == ["server-2"]
    assert [each.key for each in final_check.check(seen, plans.make(done))] == ["not-upgraded:server-2"]


def test_a_node_that_joined_during_the_run_fails_the_final_check():
    plan = plans.make(survey(3, 1))
    seen = replace(survey(3, 1, running=NEW), nodes=with_node(survey(3, 2, running=NEW), "agent-2", version=OLD).nodes)
    assert {each.key for each in final_check.check(seen, plan)} == {
        "node-not-in-inventory:agent-2",
        "not-upgraded:agent-2",
    }


def test_all_blockers_come_in_one_answer():
    seen = with_node(with_node(survey(), "agent-1", cordon="foreign"), "agent-2", problem="gone")
    seen = with_host(seen, "server-2", etcd=Member("NOSPACE", 3, 2))
    seen = replace(seen, pods={"server-1": [Pod("default", "debug", node="server-1")]})
    assert set(found(seen)) == {
        "node-cordoned:agent-1",
        "node-not-ready:agent-2",
        "etcd-unhealthy:server-2",
        "pod-without-controller:default/debug",
    }


def test_a_waiver_covers_one_finding_on_one_object():
    seen = survey(waivers=["node-cordoned:agent-1"])
    seen = with_node(with_node(seen, "agent-1", cordon="foreign"), "agent-2", cordon="foreign")
    assert (found(seen), found(seen, "waived")) == (["node-cordoned:agent-2"], ["node-cordoned:agent-1"])


def test_a_downgrade_cannot_be_waived():
    assert found(survey(1, 0, running=NEW, version=OLD, waivers=["downgrade:server-1"])) == ["downgrade:server-1"]


def test_a_waived_notready_node_is_left_behind():
    seen = with_node(survey(waivers=["node-not-ready:agent-1"]), "agent-1", problem="gone")
    assert (found(seen), "agent-1" in order(seen)) == ([], False)


def test_hosts_and_nodes_match_both_ways():
    seen = with_host(survey(), "agent-2", node="stranger")
    assert found(seen) == ["host-not-a-node:agent-2", "node-not-in-inventory:agent-2"]
    assert "host-duplicated:agent-2" in found(with_host(survey(), "agent-2", node="agent-1"))


def test_a_namesake_from_another_cluster_is_no_match():
    seen = with_node(with_host(survey(), "agent-1", machine_id="a"), "agent-1", machine_id="b")
    assert found(seen) == ["host-not-a-node:agent-1"]


def test_no_agent_goes_while_a_server_stays_behind():
    assert found(limited(survey(), "server-1", "server-2", "agent-1")) == ["servers-first:server-3"]
    assert found(survey(exclude_nodes=["server-3"])) == ["servers-first:server-3"]


def test_one_member_is_a_warning_and_two_need_consent():
    assert (found(survey(1)), found(survey(1), "warning")) == ([], ["api-downtime:etcd"])
    assert found(survey(2)) == ["api-downtime:etcd"]
    assert found(survey(2, allow_downtime=True), "warning") == ["api-downtime:etcd"]


def test_pods_with_nowhere_to_go_need_consent():
    pods = {"server-1": [WEB]}
    assert found(replace(survey(1, 0), pods=pods)) == ["no-spare-node:server-1"]
    assert found(replace(survey(1, 0, allow_downtime=True), pods=pods)) == []
    assert found(replace(survey(1, 1), pods=pods)) == []


def test_a_waived_node_is_no_spare_capacity():
    seen = with_node(survey(1, 1, waivers=["node-cordoned:agent-1"]), "agent-1", cordon="foreign")
    assert found(replace(seen, pods={"server-1": [WEB]})) == ["no-spare-node:server-1"]


def test_a_passing_trouble_of_the_only_other_node_bypasses_no_budget():
    troubled = Node(
        "agent-1", problem="gone", taints=[{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]
    )
    assert has_refuge(WEB, [lasting(troubled, [])])
    assert not has_refuge(WEB, [lasting(troubled, ["node-not-ready:agent-1"])])


def test_an_unfinished_agent_must_be_finished_on_the_servers_release():
    seen = replace(with_node(survey(), "agent-1", cordon="upgrade"), lock=Lock(target=OLD, out=["agent-1"]))
    (finding,) = preflight.merged(preflight.checks(seen, plans.make(seen)))
    assert (finding.key, OLD in finding.remedy) == ("node-unfinished:agent-1", True)


@pytest.mark.parametrize(("tag", "blocks"), [("v1.32.3-rke2r1", True), ("v1.33.40", True), ("v1.33.4-rke2r1", False)])
def test_a_component_that_is_pinned_to_another_release_blocks(tag, blocks):
    seen = with_host(survey(), "server-1", pinned={"kube-apiserver-image": f"ours/kubernetes:{tag}"})
    assert found(seen) == ["component-pinned:server-1"] * blocks


def test_a_silent_etcd_member_may_still_be_voting_but_a_dead_one_is_not():
    assert etcd.cannot_spare("n", Member("it does not answer", runs=True))
    assert etcd.cannot_spare("n", Member("it does not answer", runs=False)) is None


@given(st.integers(3, 9), st.data())
def test_etcd_spares_a_member_only_if_a_majority_stays(voters, data):
    others = data.draw(st.integers(0, voters - 1))
    assert (etcd.cannot_spare("n", Member("", voters, others)) is None) == (others > voters / 2)
