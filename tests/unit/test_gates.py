import pytest

from plugins.module_utils.cluster import gates as queries
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.inputs import gates
from plugins.module_utils.rules.inputs.gates import Gate

GATE = {"kind": "Node", "condition": "a"}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("Node", "not a mapping"),
        ({"kind": "Node"}, "has no condition"),
        ({**GATE, "apiVersion": "v1"}, "did you mean api_version"),
        ({**GATE, "api_version": "ceph.rook.io"}, "not an api_version"),
        ({**GATE, "at": "during"}, "before, after or both"),
        ({**GATE, "condition": True}, "must be text"),
        ({**GATE, "name": "a/b"}, "without a slash"),
        ({**GATE, "timeout": "soon"}, "neither seconds nor a duration"),
    ],
)
def test_a_malformed_gate_is_refused_by_its_number(given, words):
    with pytest.raises(ValueError, match=f"in gate 2, .*{words}"):
        gates.read([GATE, given])


def test_the_nodes_name_is_filled_in():
    (read,) = gates.read(
        {"kind": "Pod", "field_selector": "spec.nodeName={node}", "condition": "{node: a}.node", "stable_for": "1m"}
    )
    assert Gate(**read).about("n") == Gate("Pod", "{node: a}.node", field_selector="spec.nodeName=n", stable_for=60)


def test_a_condition_that_is_no_jmespath_is_refused():
    with pytest.raises(Failure, match="its condition is not JMESPath"):
        queries.validate([Gate("Node", "a = 'b'")])


@pytest.mark.parametrize(
    ("condition", "opens"),
    [("yes", True), ("no", False), ("word", False), ("absent", False), ("length(absent) > `0`", False)],
)
def test_only_true_opens_a_gate_and_no_value_is_quoted(condition, opens):
    answer = queries.answer(Gate("Secret", condition), {"yes": True, "no": False, "word": "secret"})
    assert (not answer, "secret" in answer) == (opens, False)
