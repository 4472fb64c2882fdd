from types import SimpleNamespace

import pytest

from plugins.module_utils.cluster import taints
from plugins.module_utils.rules.plans import plans
from plugins.module_utils.rules.plans.nodes import PENDING
from plugins.module_utils.rules.plans.plans import Entry

OWN = {"key": "dedicated", "value": "db", "effect": "NoSchedule"}


def entry(name, action=plans.UPGRADE):
    return Entry(name, name, "agent", "v1.32.3+rke2r1", action)


@pytest.mark.parametrize(
    ("second", "is_tainted"),
    [
        (entry("b"), True),
        (entry("b", plans.WAIT), True),
        (entry("b").postponed("evenkeel_stop_after is 1"), True),
        (entry("b").postponed(plans.UNSELECTED), False),
        (entry("b", plans.DONE), False),
        (entry("b", plans.FINISH), False),
        (entry("b", plans.LEAVE), False),
    ],
)
def test_only_a_node_that_is_drained_after_the_first_is_tainted(second, is_tainted):
    assert plans.to_taint([entry("a"), second]) == ({"b"} if is_tainted else set())


def test_a_run_that_drains_no_node_taints_none():
    assert plans.to_taint([entry("a", plans.FINISH), entry("b").postponed("the window is closed")]) == set()


def test_only_the_nodes_that_differ_are_patched_and_other_taints_stay():
    before = {"gains": [OWN], "keeps": [PENDING], "loses": [PENDING, OWN], "empties": [PENDING], "plain": None}
    items, patched = [{"metadata": {"name": name}, "spec": {"taints": x}} for name, x in before.items()], {}

    def patch(_path, seen, change):
        patched[seen["metadata"]["name"]] = change["spec"]["taints"]

    taints.keep_on(SimpleNamespace(items=lambda _: iter(items), patch=patch), {"gains", "keeps"})
    assert patched == {"gains": [OWN, PENDING], "loses": [OWN], "empties": None}
