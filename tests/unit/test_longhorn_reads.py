"""Which volumes are read for one node."""

import pytest

from plugins.module_utils.cluster import longhorn
from plugins.module_utils.rules import labels

BASE = "/apis/longhorn.io/v1beta2"
COLUMNS = {"State": "state", "Robustness": "robustness", "Node": "currentNodeID"}


class Longhorn:
    """Stands in for the API."""

    def __init__(self, columns=COLUMNS):
        self.objects, self.columns, self.listed, self.asked_for = {}, columns, [], []

    def put(self, plural, name, spec, status, **tags):
        metadata = {"name": name, "namespace": "longhorn-system", "labels": tags}
        self.objects.setdefault(plural, {})[name] = {"metadata": metadata, "spec": spec, "status": status}

    def volume(self, name, replicas="xy", engines="x", robustness="healthy", at=None):
        state = "attached" if engines or at else "detached"
        status = {"state": state, "robustness": robustness, "currentNodeID": at or next(iter(engines), "")}
        self.put("volumes", name, {}, status, longhornvolume=name)
        self.put("volumeattachments", name, {}, {}, longhornvolume=name)
        for plural, nodes in (("replicas", replicas), ("engines", engines)):
            for node in nodes:
                spec, tags = {"volumeName": name, "nodeID": node}, {"longhornvolume": name, "longhornnode": node}
                self.put(plural, f"{name}-{node}", spec, {}, **tags)

    def items(self, path, **query):
        plural, selector = path.rpartition("/")[2], labels.selector(query.get("labelSelector", ""))
        if not query.get("labelSelector") and query.get("limit") != "1":
            self.listed.append(plural)
        return (x for x in self.objects.get(plural, {}).values() if labels.matches(x["metadata"]["labels"], selector))

    def rows(self, path):
        return [
            {"Name": name, **{column: item["status"].get(key) for column, key in self.columns.items()}}
            for name, item in self.objects.get(path.rpartition("/")[2], {}).items()
        ]

    def find(self, path):
        plural, name = path.split("/")[-2:]
        self.asked_for.append(name)
        return self.objects.get(plural, {}).get(name)

    def request(self, _method, _path):
        return {"resources": [{"name": "volumeattachments"}]}

    def read(self, node="a", **options):
        return {volume.name for volume in longhorn.read(self, BASE, node, **options).volumes}


@pytest.fixture
def cluster():
    made = Longhorn()
    made.volume("elsewhere")
    made.volume("idle", engines="", robustness="unknown")
    return made


@pytest.mark.parametrize(
    "tie",
    [{"replicas": "ax"}, {"engines": "a"}, {"engines": "xa"}, {"engines": "", "at": "a"}],
    ids=["replica", "engine", "target of a migration", "engine that has lost its label as it stops"],
)
def test_a_volume_that_is_tied_to_the_node_is_read_and_no_other(cluster, tie):
    cluster.volume("tied", **tie)
    assert cluster.read(with_ailing=True) == {"tied"}
    assert not {"volumes", "replicas", "engines"} & set(cluster.listed)


def test_a_shared_volume_is_read_wherever_it_is(cluster):
    cluster.put("sharemanagers", "elsewhere", {}, {})
    assert cluster.read() == {"elsewhere"}


@pytest.mark.parametrize(("robustness", "engines"), [("degraded", "x"), ("unknown", "x"), ("faulted", ""), (None, "")])
def test_a_volume_that_is_not_healthy_is_read_on_request(cluster, robustness, engines):
    cluster.volume("ailing", robustness=robustness, engines=engines)
    assert (cluster.read(with_ailing=True), cluster.read()) == ({"ailing"}, set())


def test_without_the_columns_every_volume_is_read(cluster):
    cluster.columns = {}
    assert cluster.read() == {"elsewhere", "idle"}


def test_for_a_node_whose_name_fits_no_label_every_volume_is_read(cluster):
    assert cluster.read("a" * 64) == {"elsewhere", "idle"}


@pytest.fixture
def many(cluster):
    names = {f"pvc-{number}" for number in range(longhorn.NAMES_AT_ONCE + 1)}
    for name in names:
        cluster.volume(name, replicas="ax")
    return names


def test_a_node_with_many_volumes_gets_them_all_and_no_other(cluster, many):
    volumes = longhorn.read(cluster, BASE, "a").volumes
    assert {volume.name: len(volume.replicas) for volume in volumes} == dict.fromkeys(many, 2)
    assert not {"volumes", "volumeattachments"} & set(cluster.listed)
    assert not many & set(cluster.asked_for)


def test_among_many_volumes_one_without_labels_is_read_with_its_tickets(cluster, many):
    cluster.objects["volumes"]["pvc-7"]["metadata"]["labels"] = {}
    cluster.put("volumeattachments", "pvc-7", {"attachmentTickets": {"ui": {"type": "longhorn-api"}}}, {})
    volumes = longhorn.read(cluster, BASE, "a").volumes
    assert {volume.name for volume in volumes} == many
    assert [volume.name for volume in volumes if volume.held] == ["pvc-7"]
