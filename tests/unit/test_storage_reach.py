from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils.rules.storage.storage import Replica, Storage, StorageNode, Volume

NAMES = "abcde"
FLAG, MOSTLY = st.booleans(), st.sampled_from([True, True, False])
REPLICAS = st.builds(
    Replica, st.sampled_from([*NAMES, "deleted"]), has_data=MOSTLY, failed=FLAG, mode=st.sampled_from(["RW", "WO"])
)
VOLUMES = st.builds(
    Volume,
    st.just("pvc-1"),
    wanted=st.integers(1, 6),
    replicas=st.lists(REPLICAS, max_size=5),
    may_share_nodes=FLAG,
    may_share_zones=FLAG,
)
STATE = {"ready": MOSTLY, "cordoned": FLAG, "takes_replicas": MOSTLY, "zone": st.sampled_from(["", "east", "west"])}
NODES = st.fixed_dictionaries({name: st.builds(StorageNode, st.just(name), **STATE) for name in NAMES})
SOME = st.sets(st.sampled_from(NAMES))


def exhaustive_reach(storage, volume, waivers, stopping):
    nodes = storage.nodes
    away = {name for name, node in nodes.items() if not node.ready and f"node-not-ready:{name}" in waivers}
    staying = set(nodes) - away - stopping
    kept = [each.node for each in volume.replicas if (each.intact or each.rebuilding) and each.node in staying]
    takers = {name for name, node in nodes.items() if storage.rebuilds and not storage.refusal(volume, node, waivers)}
    places = set(kept) | takers
    if not volume.may_share_zones:
        count = len({nodes[name].zone for name in places})
    else:
        count = volume.wanted if volume.may_share_nodes and takers else len(places)
    return min(volume.wanted, max(len(kept), count))


@settings(max_examples=500)
@given(st.builds(Storage, nodes=NODES, rebuilds=MOSTLY, avoids_cordons=FLAG), VOLUMES, SOME, SOME)
def test_reach_is_what_asking_every_node_would_give(storage, volume, waived, stopping):
    waivers = [f"node-not-ready:{name}" for name in waived]
    assert storage.reach(volume, waivers, stopping) == exhaustive_reach(storage, volume, waivers, stopping)
