import pytest

from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.inputs import inventories, settings
from plugins.plugin_utils.steps import variables as user_variables


def groups(**members):
    listed = {name: text.split() for name, text in members.items()}
    return {"all": list(dict.fromkeys(name for names in listed.values() for name in names)), **listed}


@pytest.mark.parametrize(
    ("inventory", "certain", "uncertain"),
    [
        (groups(nodes="a b", ungrouped="localhost"), "a b", ""),
        (groups(ungrouped="localhost"), "localhost", ""),
        (groups(ungrouped="bastion localhost", rke2_cluster="a b"), "a b", "bastion"),
        (groups(k3s_cluster="localhost b"), "localhost b", ""),
        (groups(k8s_cluster="", nodes="a"), "a", ""),
    ],
)
def test_only_hosts_beside_an_installers_group_may_turn_out_to_be_no_nodes(inventory, certain, uncertain):
    assert inventories.divide(inventory["all"], inventory) == (certain.split(), uncertain.split())


def test_the_hosts_that_the_user_chose_must_all_be_nodes():
    assert inventories.divide(["a", "x"], groups(k8s_cluster="a b", more="x")) == (["a", "x"], [])


def test_each_cluster_is_offered_by_the_fewest_groups_and_names():
    hosts = [Host(name, "agent", name, authority=name[0].strip("u")) for name in ("a1", "a2", "b1", "b2", "b3", "u1")]
    inventory = groups(servers="a1 b1", east="a1 a2", east_servers="a1", west_agents="b2 b3")
    remedy = inventories.several_clusters(hosts, inventory).remedy
    assert remedy.split()[-4:] == ["-e", "evenkeel_hosts=east", "-e", "evenkeel_hosts=west_agents,b1"]
    assert inventories.several_clusters([*hosts[:2], hosts[-1]], inventory) is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("evenkeel_verison", "version"),
        ("evenkeel_artefacts", "artifacts"),
        ("evenkeel_waiver", "waivers"),
        ("evenkeel_host", "hosts"),
        ("evenkeel_exclude", "exclude_nodes"),
        ("evenkeel_drain-timeout", "drain_timeout"),
        ("evenkeel_Version", "version"),
        ("EVENKEEL_VERSION", "version"),
        ("evenkel_keep_pods", "keep_pods"),
        ("evenkeel_skip_nodes", "exclude_nodes"),
        ("evenkeel_serial", "max_unavailable"),
    ],
)
def test_a_misspelt_variable_is_refused_with_the_nearest_name(typed, meant):
    assert [(x.blocks, x.remedy) for x in settings.unknown_variables([typed])] == [
        (True, f"did you mean evenkeel_{meant}?")
    ]


def test_other_variables_are_the_users_own():
    ours = [settings.PREFIX + name for name in (*settings.NAMES, "hosts", "claim", "job")]
    assert settings.unknown_variables([*ours, "etcd_version", "environment", "rke2_version", "event_hosts"]) == []
    assert [each.blocks for each in settings.unknown_variables(["evenkeel_ticket", "evenkeel_change_owner"])] == [
        False
    ] * 2


def test_a_registered_result_and_a_variable_that_ours_refer_to_are_not_misspelt():
    variables = {"evenkeel_version": "{{ evenkeel_versions[site] }}", "evenkeel_versions": {}, "evenkeel_waiver": "x"}
    found = user_variables.misspellings({**variables, "evenkeel_report": {"changed": False}})
    assert [(each.key, each.waivable) for each in found] == [("variable-misspelt:evenkeel_waiver", True)]
