from dataclasses import asdict

from plugins.module_utils.rules import reports
from plugins.module_utils.rules.findings import Finding, warning

EMPTY = {"nodes": [], "failures": [], "steps": [], "findings": [], "status": "failed", "locked": True, "target": "v"}


def test_words_from_the_cluster_stay_text_in_markdown():
    findings = [asdict(warning("x", "y", "a | <b>\n[c](d)"))]
    text = reports.markdown({**EMPTY, **dict.fromkeys(["run", "started", "ended"], "t"), "findings": findings})
    assert r"| warning | x | a \| \<b\> \[c\](d) |" in text.splitlines()


def test_what_many_hosts_failed_on_is_said_once():
    findings = [asdict(Finding("id", "file", "It is wrong.", "mend it."))]
    failures = [{"subject": name, "headline": f"{name}: staging failed", "findings": findings} for name in "abc"]
    assert reports.summary({**EMPTY, "failures": failures}).splitlines() == [
        "a: staging failed (likewise b, c)",
        "  [id] It is wrong.",
        "    Next: mend it.",
        "Failed. 0 of 0 nodes run v. This run cordoned and restarted no node.",
    ]
