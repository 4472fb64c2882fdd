import json
from dataclasses import asdict, replace

import pytest

from plugins.module_utils.cluster import baselines as stored
from plugins.module_utils.rules.plans.plans import Entry
from plugins.module_utils.rules.proofs import baselines, proofs
from plugins.module_utils.rules.proofs.baselines import Baseline
from plugins.module_utils.rules.proofs.proofs import CHECKS, FAILED, PASSED, UNCHECKED, Outcome, Proof

STARTS, REACHES, REACHED, API, DNS = CHECKS


def proof(node="a", failed=(), unchecked=(), **more):
    states = {**dict.fromkeys(CHECKS, PASSED), **dict.fromkeys(failed, FAILED), **dict.fromkeys(unchecked, UNCHECKED)}
    return Proof(
        node, {x: Outcome(state, "" if state == PASSED else "the cause") for x, state in states.items()}, **more
    )


@pytest.mark.parametrize("check", CHECKS)
def test_what_passed_before_must_pass_and_what_failed_before_demands_nothing(check):
    finding = proofs.judge(proof(failed=[check]), CHECKS)
    assert (finding.key, finding.blocks, "the cause" in finding.problem) == ("node-not-working:a", True, True)
    assert proofs.judge(proof(failed=[check]), proof(failed=[check]).dependable) is None


def test_a_check_that_was_not_made_is_neither_passed_nor_taken_for_a_broken_node():
    unmade = proof(unchecked=[REACHES])
    assert proofs.judge(unmade, CHECKS).id == "node-not-proven"
    assert REACHES not in unmade.dependable
    assert proofs.summary([unmade]).endswith("not-checked: reaches-pod")
    assert Proof("a").having(PASSED) == []


def test_a_waiver_may_name_every_node():
    assert proofs.judge(proof(failed=[DNS]), CHECKS, ["node-not-working:*"]).severity == "waived"
    assert proofs.judge(proof(failed=[DNS]), CHECKS, ["node-not-working:b"]).blocks


def test_a_lone_node_owes_no_check_between_nodes_and_dns_may_wait_for_its_uncordon():
    lone = proof(unchecked=[REACHES, REACHED, DNS], is_alone=True, deferred=[DNS])
    assert proofs.judge(lone, CHECKS) is None
    assert proofs.judge(replace(lone, deferred=()), CHECKS).id == "node-not-proven"
    assert proofs.judge(proof(failed=[API], deferred=[DNS]), CHECKS).id == "node-not-working"


def test_a_pass_outlasts_a_broken_peer_and_a_failure_outlasts_an_absent_one():
    tried = proof(failed=[REACHED]).updated({REACHES: Outcome(FAILED), REACHED: Outcome(UNCHECKED)})
    assert (tried.outcome(REACHES).state, tried.outcome(REACHED).state) == (PASSED, FAILED)


def test_dns_that_answers_only_because_it_runs_on_a_cut_off_node_is_not_required_later():
    assert proof(failed=[REACHES, REACHED], has_local_dns=True).dependable == [STARTS, API]
    assert DNS in proof(failed=[REACHES, REACHED]).dependable
    assert DNS in proof(has_local_dns=True).dependable


def test_without_a_baseline_a_pod_must_start_and_do_what_one_elsewhere_can():
    assert Baseline().required_of("a") == [STARTS]
    assert Baseline().required_of("a", [API]) == Baseline(passed={"b": [API]}).required_of("a") == [STARTS, API]
    assert Baseline(passed={"a": [], "b": CHECKS}).required_of("a") == []


def test_a_node_that_had_no_room_for_its_first_probe_must_work_like_the_others():
    baseline = baselines.begin(Baseline(), "upgrade", "then", [Proof("a"), proof("b", failed=[DNS])], {})
    required = baseline.required_of("a")
    assert required == [STARTS, REACHES, REACHED, API]
    assert baseline.judge(proof(failed=[API]), required, ()).id == "node-not-working"
    assert baseline.judge(Proof("a"), required, ()) is None
    assert baseline.judge(Proof("b"), baseline.required_of("b"), ()).id == "node-not-proven"


def test_a_thousand_nodes_that_fail_alike_give_one_warning():
    (note,) = proofs.notes(proof(f"node-{number}", failed=[DNS]) for number in range(1000))
    assert (note.key, note.blocks, "995 more" in note.problem) == ("check-failed-before:cluster-dns", False, True)


def test_a_rerun_never_takes_a_node_that_was_broken_meanwhile_for_the_baseline():
    first = baselines.begin(Baseline(), "upgrade", "then", [proof("a")], {"crd": "1"})
    again = baselines.begin(first, "upgrade", "now", [proof("a", failed=CHECKS), proof("b")], {"crd": "2"})
    assert again == replace(first, passed={"a": list(CHECKS), "b": list(CHECKS)})
    assert baselines.to_probe(first, [], ["a", "b"]) == ["b"]


def test_an_unfinished_node_gives_no_baseline_even_where_none_was_recorded():
    plan = [Entry("a", "a", "agent", "", "finish", unfinished=True)]
    assert baselines.to_probe(Baseline(), plan, ["a", "b"]) == ["b"]


def test_the_next_job_records_afresh():
    done = baselines.finish(baselines.begin(Baseline(), "upgrade", "then", [proof("a"), proof("b")], {}), "upgrade")
    assert baselines.to_probe(done, [], ["a"]) == ["a"]
    assert baselines.begin(done, "reboot", "now", [proof("a", failed=CHECKS)], {}).passed == {"a": []}


def test_a_reboot_does_not_end_the_baseline_of_a_paused_upgrade_but_a_rollback_does():
    paused = baselines.begin(Baseline(), "upgrade", "then", [proof("a")], {})
    assert baselines.finish(baselines.begin(paused, "reboot", "now", [], {}), "reboot") == paused
    assert baselines.finish(paused, "rollback").job == ""


def test_a_crd_with_a_new_uid_fails_the_run_and_names_the_backup():
    baseline = Baseline(crds={"kept": "1", "dropped": "2", "remade": "3"})
    finding = baselines.recreated_crds(baseline, {"kept": "1", "remade": "4"}, "20260314T021100Z")
    assert [name for name in baseline.crds if name in finding.problem] == ["remade"]
    assert "20260314T021100Z" in finding.remedy
    assert baselines.recreated_crds(baseline, {"kept": "1"}, "") is None


def test_format_1_of_the_baseline_opens_whole():
    content = {"job": "upgrade", "taken": "2026-03-14T02:11:00Z", "passed": {"a": [STARTS]}, "crds": {"crd": "1"}}
    content["unchecked"] = {"a": [DNS]}

    class Api:
        def find(self, _):
            return {"data": {"baseline.json": json.dumps({"format": 1, **content})}}

    assert asdict(stored.read(Api())) == content
