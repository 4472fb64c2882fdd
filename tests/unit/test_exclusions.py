from dataclasses import replace

import pytest

from helpers.clusters import NEW, OLD, found, inspected, survey
from plugins.module_utils.rules.hosts import matching
from plugins.module_utils.rules.hosts.backups import Backup
from plugins.module_utils.rules.hosts.hosts import Rollback
from plugins.module_utils.rules.plans import rollbacks
from plugins.module_utils.rules.plans.nodes import Node


@pytest.mark.parametrize("typed", ["Agent-2", "agent2", "agnet-2", "agent-02", "agent-2.example.com"])
def test_an_exclusion_that_matches_nothing_is_refused_with_the_near_name(typed):
    seen = survey(exclude_nodes=[typed])
    assert found(seen) == [f"exclusion-unmatched:{typed}"]
    (finding,) = matching.check_exclusions(seen.hosts, seen.nodes, [typed], ())
    assert finding.remedy.startswith("did you mean agent-2?")


def test_an_exclusion_may_name_a_node_or_a_host_that_is_none():
    assert found(replace(survey(exclude_nodes=["agent-2", "bastion"]), excluded_hosts=["bastion"])) == []


def rolling_back(excluded, nodes=(), hosts=(), journal=None):
    """The backup also has the Node `gone`."""
    backup = Backup("b1", "noon", NEW, dict.fromkeys(["server-1", "agent-1", "gone"], OLD), {})
    seen = survey(1, 1, running=NEW, confirm_rollback="b1", exclude_nodes=["gone", *excluded])
    seen = inspected(inspected(seen, "server-1", backups=[backup], kept=[OLD]), "agent-1", kept=[OLD])
    way = replace(rollbacks.choose(seen.hosts), journal=journal)
    live = [*seen.nodes, *(Node(name, NEW, False) for name in nodes)] if nodes else []
    findings = rollbacks.check(way, seen.hosts, live, seen.settings, hosts, longhorn=False)
    return [(each.key, each.severity) for each in findings if each.id != "node-excluded"]


def test_a_rollback_knows_the_names_in_the_backup_the_inventory_and_the_api():
    assert rolling_back([]) == rolling_back(["new"], hosts=["new"]) == rolling_back(["new"], nodes=["new"]) == []
    assert rolling_back(["other"], nodes=["gone"]) == [("exclusion-unmatched:other", "blocker")]


def test_without_the_api_a_rollback_refuses_a_slip_and_allows_for_a_node_that_joined_later():
    assert rolling_back(["Agent-1", "agent-2"]) == [
        ("exclusion-unmatched:Agent-1", "blocker"),
        ("exclusion-unmatched:agent-2", "warning"),
    ]


def test_the_same_command_resumes_a_rollback_whose_restore_has_removed_the_excluded_node():
    journal = Rollback("r", "b1", "server-1", OLD, "server", Rollback.STARTED)
    assert rolling_back(["new"], nodes=["gone"], journal=journal) == [("exclusion-unmatched:new", "warning")]
