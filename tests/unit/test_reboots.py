import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from helpers.clusters import NEW, OLD, inspected, limited, survey, with_host, with_node
from plugins.module_utils.cluster import rolling_reboots
from plugins.module_utils.host import journal, system
from plugins.module_utils.rules.inputs import reboot_modes
from plugins.module_utils.rules.plans import final_check, plans, preflight, reboots
from plugins.module_utils.rules.plans.job_kinds import PLAYBOOKS
from plugins.module_utils.rules.plans.locks import Lock
from plugins.module_utils.rules.plans.nodes import UPGRADE
from plugins.module_utils.rules.plans.reboots import RollingReboot
from plugins.module_utils.rules.releases.versions import Version

TODAY = "2026-12-26T02:00:00Z"
ROUND = RollingReboot("now", reboot_modes.ALWAYS, TODAY, TODAY)
OPEN = replace(ROUND, pending=["server-1", "agent-1"])


def cluster(mode=reboot_modes.ALWAYS, **settings):
    return survey(1, 1, version=OLD, reboot=mode, **settings)


def actions(seen, current=ROUND):
    return {entry.node: entry.action for entry in reboots.make(seen, replace(current, mode=seen.settings.reboot))}


def blockers(seen, earlier=None):
    current = earlier or replace(ROUND, mode=seen.settings.reboot)
    found = preflight.check_same_release(seen, reboots.make(seen, current), PLAYBOOKS["reboot"], earlier, current)
    return [each.key for each in found if each.blocks]


def test_a_canary_is_taken_again_if_its_hooks_have_changed_since():
    seen = with_host(cluster(), "server-1", round=OPEN.id_with("first"), restart_state="done")
    current = OPEN.finish("server-1", TODAY, "first")
    assert actions(replace(seen, hooks={"server-1": "first"}), current)["server-1"] == "done"
    assert actions(replace(seen, hooks={"server-1": "second"}), current)["server-1"] == "reboot"


def test_a_record_of_the_released_format_opens_whole_and_its_nodes_stay_done():
    stored = {"id": "now", "mode": "always", "since": TODAY, "active": TODAY}
    stored |= {"pending": ["agent-1"], "done": ["server-1"], "selectors": ["a=b"]}
    api = SimpleNamespace(find=lambda _: {"data": {"round.json": json.dumps({"format": 1, **stored})}})
    current = rolling_reboots.read(api, reboots.NAME)
    assert vars(current) == {**stored, "hooks": {}}
    assert actions(replace(cluster(), hooks={"server-1": "any"}), current)["server-1"] == "done"


def test_a_node_that_has_had_its_turn_is_left_alone():
    assert actions(cluster(), OPEN.finish("server-1", TODAY)) == {"agent-1": "reboot", "server-1": "done"}


@pytest.mark.parametrize(
    ("told", "action"),
    [
        ({"round": "now", "restart_state": "swapped"}, "finish"),
        ({"round": "now", "restart_state": "done"}, "finish"),
        ({"round": "now", "restart_state": "stopping", "restart_runs": True}, "finish"),
        ({"round": "now", "restart_state": "swapped", "reboot_owed": True}, "reboot"),
        ({"round": "now", "restart_state": "failed", "rebooted": True}, "finish"),
        ({"round": "now", "restart_state": "killed"}, "reboot"),
        ({"round": "now", "restart_state": "failed"}, "reboot"),
        ({"round": "last month", "restart_state": "done"}, "reboot"),
    ],
)
def test_the_hosts_journal_tells_whether_an_interrupted_turn_has_had_its_reboot(told, action):
    seen = with_host(with_node(cluster(), "agent-1", cordon=UPGRADE), "agent-1", **told)
    assert next(iter(actions(seen, OPEN).items())) == ("agent-1", action)
    assert blockers(seen, OPEN) == []


@pytest.mark.parametrize(
    ("changes", "goes_on"),
    [
        ({}, True),
        ({"active": "2026-12-12T01:00:00Z", "since": "2026-10-01T00:00:00Z"}, True),
        ({"active": "2026-11-28T02:00:00Z"}, False),
        ({"mode": reboot_modes.RESTART_ONLY}, False),
        ({"selectors": ["pool=a"]}, False),
        ({"selectors": ["pool=b"]}, True),
    ],
)
def test_only_a_round_that_the_same_wish_has_left_unfinished_is_carried_on(changes, goes_on):
    chosen = reboots.carry_on(replace(OPEN, **changes), replace(ROUND, id="fresh"), "pool=a")
    assert chosen.id == ("now" if goes_on else "fresh")


def test_a_round_stays_open_for_nodes_that_a_planned_stop_left_and_not_for_a_dead_one():
    def after(seen, kept=9):
        plan = plans.cut(reboots.make(seen, OPEN), kept, "a count")
        return reboots.after(OPEN, plan, seen.settings.node_selector)

    assert after(cluster()) is None
    assert after(with_node(cluster(), "agent-1", problem="down")) is None
    assert after(cluster(), kept=1) == OPEN
    assert after(with_node(cluster(node_selector="a"), "agent-1", labels={"a": ""})).selectors == ["a"]


def test_a_half_done_round_is_not_lost_to_one_of_another_mode():
    seen, earlier = cluster(reboot_modes.RESTART_ONLY), OPEN.finish("server-1", TODAY)
    current = replace(ROUND, id="fresh", mode=reboot_modes.RESTART_ONLY)
    found = preflight.check_same_release(seen, reboots.make(seen, current), PLAYBOOKS["reboot"], earlier, current)
    assert [each.id for each in found if each.blocks] == ["round-open"]


def test_the_final_check_judges_only_the_nodes_that_the_round_takes():
    seen = with_host(cluster(reboot_modes.IF_REQUIRED), "agent-1", old_processes=["containerd-shim (7)"])
    assert final_check.check(seen, reboots.make(seen, replace(ROUND, mode=reboot_modes.IF_REQUIRED))) == []
    assert [each.key for each in final_check.check(seen, reboots.make(seen, ROUND))] == ["not-upgraded:agent-1"]


def test_a_pinned_image_is_no_obstacle_to_the_same_release():
    (host,) = with_host(survey(1, 0), "server-1", pinned={"kube-apiserver-image": "own@sha256:0"}).hosts
    assert (len(host.obstacles(Version.parse(OLD))), host.obstacles(Version.parse(OLD), same=True)) == (1, [])


def test_a_limit_keeps_the_others_pending_only_if_they_were():
    plan = reboots.make(limited(cluster(), "agent-1"), ROUND)
    assert (reboots.with_plan(ROUND, plan).pending, reboots.with_plan(OPEN, plan).pending) == (
        ["agent-1"],
        ["agent-1", "server-1"],
    )


def test_only_nodes_that_ask_or_are_patched_take_a_turn_and_one_that_cannot_tell_is_refused():
    seen = with_host(cluster(reboot_modes.IF_REQUIRED), "server-1", asks_reboot=reboot_modes.ASKS)
    assert actions(seen) == {"server-1": "reboot", "agent-1": "done"}
    patching = replace(seen, selected={name: replace(each, patches=True) for name, each in seen.selected.items()})
    assert actions(patching)["agent-1"] == plans.PATCH
    assert blockers(with_host(seen, "agent-1", asks_reboot=reboot_modes.UNKNOWN)) == ["reboot-need-unknown:agent-1"]


@pytest.mark.parametrize(
    ("said", "verdict"),
    [
        (
            "Core libraries or services have been updated\n  * kernel\nReboot is required to use them.",
            reboot_modes.ASKS,
        ),
        ("Reboot should not be necessary.", reboot_modes.CONTENT),
        ("Reboot is probably not necessary.", reboot_modes.CONTENT),
        ("No such command: needs-restarting.", reboot_modes.UNKNOWN),
        ("", reboot_modes.UNKNOWN),
    ],
)
def test_an_error_of_needs_restarting_is_no_answer(said, verdict):
    assert reboot_modes.verdict_of(said) == verdict


def test_a_mixed_or_managed_cluster_can_be_rebooted_each_node_on_its_own_release():
    seen = with_node(with_host(cluster(), "server-1", on_disk=NEW, running=NEW), "server-1", version=NEW)
    seen = inspected(seen, "agent-1", manager="Rancher")
    assert ([entry.release for entry in reboots.make(seen, ROUND)], blockers(seen)) == ([NEW, OLD], [])


def test_a_reboot_never_becomes_an_upgrade_and_never_takes_one_over():
    assert blockers(with_host(cluster(), "agent-1", on_disk=NEW)) == ["restart-changes-release:agent-1"]
    drained = with_host(with_node(cluster(), "agent-1", cordon=UPGRADE), "agent-1", round="last month")
    assert blockers(replace(drained, lock=Lock(target=NEW, out=["agent-1"]))) == ["node-unfinished:agent-1"]
    assert blockers(replace(drained, lock=Lock(out=["agent-1"]))) == []
    swapping = with_host(cluster(), "agent-1", restart_unfinished=True, restart_previous=OLD)
    assert blockers(swapping, OPEN) == ["node-unfinished:agent-1"]


def test_pods_cannot_be_kept_through_a_reboot():
    seen = cluster()
    seen = replace(seen, selected={**seen.selected, "agent-1": replace(seen.selected["agent-1"], keep_pods=True)})
    assert blockers(seen) == ["drain-needed:agent-1"]


def test_a_reboot_is_owed_until_the_boot_has_changed():
    last = journal.Restart(NEW, OLD, "agent", "a", "t", journal.SWAPPED)
    assert (last.owes_reboot, last.has_rebooted) == (False, False)
    assert replace(last, boot=system.boot_id()).owes_reboot
    assert replace(last, boot="an earlier one").has_rebooted
