from collections import Counter
from pathlib import Path

from labkit import bench
from labkit.evictions import Evictions
from labkit.observer import Verdict


def run(seconds, cordoned):
    verdict = Verdict(3, 2, cordoned_seconds=Counter(a=cordoned), versions={"a": bench.NEW})
    return bench.Measurement(seconds, verdict, Path())


def test_the_summary_ends_with_the_ratios_of_our_medians_to_the_baselines():
    results = {
        bench.OURS: [run(900, 10), run(100, 90), run(120, 15)],
        bench.STAGED: [run(90, 1), run(80, 1), run(500, 1)],
        bench.BASELINE: [run(10, 20), run(110, 1), run(100, 70)],
        "other-1": [run(7, 7)],
    }
    assert bench.summary(results).splitlines()[-1] == "ratio total=1.20 cordoned=0.75 staged=0.90"


def pod(name, *, evicted=False):
    conditions = [{"type": "DisruptionTarget", "reason": "EvictionByEvictionAPI"}] if evicted else []
    metadata = {"namespace": "shop", "name": name, "generateName": "web-", "uid": name}
    return {"metadata": metadata, "status": {"conditions": conditions}}


def test_an_eviction_of_a_replacement_counts_for_the_pod_that_it_replaced():
    evictions = Evictions()
    evictions.take_stock({"metadata": {"resourceVersion": "1"}, "items": [pod("web-a"), pod("web-b")]})
    for name in ("web-a", "web-a", "web-b", "web-new"):
        evictions.note(pod(name, evicted=True))
    evictions.note(pod("web-newer"))
    assert evictions.counts == {"shop/web-a": 2, "shop/web-b": 1}
