from collections import Counter
from pathlib import Path

from labkit import bench
from labkit.observer import Verdict


def run(seconds, cordoned):
    verdict = Verdict(3, 2, cordoned_seconds=Counter(a=cordoned), versions={"a": bench.NEW})
    return bench.Measurement(seconds, verdict, Path())


def test_the_summary_ends_with_the_ratios_of_our_medians_to_the_baselines():
    results = {
        bench.OURS: [run(900, 10), run(100, 90), run(120, 15)],
        bench.BASELINE: [run(10, 20), run(110, 1), run(100, 70)],
        "other-1": [run(7, 7)],
    }
    assert bench.summary(results).splitlines()[-1] == "ratio total=1.20 cordoned=0.75"
