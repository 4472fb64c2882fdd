from dataclasses import asdict
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from helpers.reports import checked
from plugins.module_utils.rules.findings import Finding, warning
from plugins.module_utils.rules.reports import documents, metrics, reports, timelines
from plugins.plugin_utils import finding_texts, pages

EMPTY = {
    "playbook": "upgrade",
    "changed": True,
    "nodes": [],
    "failures": [],
    "steps": [],
    "findings": [],
    "status": "failed",
    "locked": True,
    "started_nodes": 0,
    "target": "v",
}
START = "2026-12-26T02:00:00Z"
HOSTILE = '"><script>x</script> | [a](b) ![c](d) `e` *f* &amp; {{ 6 * 7 }} https://g.example \\'


def report(text="x", **changes):
    """With the text wherever the cluster has a say."""
    finding = {"id": "id", "object": text, "problem": text, "remedy": text, "severity": "waived", "waivable": True}
    node = {"name": text, "host": "h", "role": "agent", "before": text, "after": text, "ready": True, "cordoned": False}
    return {
        **EMPTY,
        "format": 1,
        "run": text,
        "started": START,
        "ended": START,
        "seconds": 100,
        "nodes": [{**node, "result": "upgraded", "reason": text}],
        "findings": [finding],
        "failures": [{"subject": text, "step": "drain", "headline": text, "findings": [finding], "state": text}],
        "steps": [{"subject": text, "step": text, "started": "2026-12-26T02:00:25Z", "seconds": 50, "ok": True}],
        **changes,
    }


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, sorted(dict(attrs))))

    def handle_data(self, data):
        self.texts.append(data)


def page(data):
    return pages.html(data, {})


def rendered(data):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(documents.markdown(data, {}))


@pytest.mark.parametrize("render", [page, rendered])
@pytest.mark.parametrize("text", [HOSTILE, "a\n\n# b\r<i>c</i>\x1b[2J\u202e\ud800"])
def test_words_from_the_cluster_stay_text(render, text):
    more = {"addons": [{"name": text, "version": text}], "backups": [dict.fromkeys(["host", "folder", "taken"], text)]}
    harmless = {key: [dict.fromkeys(rows[0], "x")] for key, rows in more.items()}
    html = render(report(text, **more))
    assert Page(html).tags == Page(render(report(**harmless))).tags
    assert not {"\x1b", "\u202e", "\ud800"} & set(html)
    assert text != HOSTILE or Page(html).texts.count(HOSTILE) >= 12


def test_markdown_links_and_mentions_nothing():
    assert r"https\://a.example www\.b.example \@c \#1" in documents.markdown(
        report("https://a.example www.b.example @c #1"), {}
    )


def test_the_page_needs_no_other_file():
    tags = Page(page(report())).tags
    assert [each for each in tags if each[0] in ("script", "link") or {"src", "href"} & set(each[1])] == []


def test_a_report_with_only_the_required_keys_fits_the_schema():
    assert reports.outcome(checked(report(status="complete"))) == "Complete: 1 of 1 nodes run v; 1 upgraded in 1m40s."


def test_a_node_whose_upgrade_was_given_up_is_not_counted_as_upgraded():
    said = reports.outcome(report("v", status="complete"))
    assert said == "Complete: 1 of 1 nodes run v; 0 upgraded and 1 returned to service in 1m40s."


def test_the_timeline_puts_a_step_in_its_nodes_row_and_place():
    steps = [{**report()["steps"][0], "subject": subject, "step": "drain"} for subject in ("h", "input")]
    rows = timelines.lay_out(report(steps=steps)).rows
    assert {name: bars[0][:3] for name, bars in rows.items()} == dict.fromkeys(["cluster", "x"], ("drain", 25, 50))


def test_a_finding_cannot_steer_the_terminal():
    assert str(Finding("id", "x", "a\x1b[2J\rb")) == "[id] a [2J b"


def section(title, data):
    (found,) = [each for each in documents.tables(data, finding_texts.waiver_effects()) if each.title == title]
    return found


def test_every_waiver_that_was_given_is_listed_once_with_its_effect():
    rows = section("Waivers", report(waivers=["id:x", "volume-faulted:a:b"])).rows
    assert [[*row[:2], row[3]] for row in rows] == [
        ["id", "x", ""],
        ["volume-faulted", "a:b", "The volume is ignored."],
    ]


def test_warnings_of_one_kind_are_grouped_and_keep_their_remedy():
    found = [warning("a", "1", "One.", "do it."), warning("b", "2", "Other."), warning("a", "3", "Two.", "do it.")]
    assert reports.warning_texts(found) == [
        "Warning: [a] 2 times:\n  One.\n  Two.\n  Next: do it.",
        "Warning: [b] Other.",
    ]


def test_a_node_is_out_of_service_from_each_cordon_to_its_uncordon():
    def step(node, name, second, ok=True):
        return {"subject": node, "step": name, "started": f"2026-12-26T02:00:{second:02}Z", "seconds": 1, "ok": ok}

    twice = [step("a", "cordon", 0), step("a", "uncordon", 9), step("a", "cordon", 20), step("a", "uncordon", 24)]
    stuck = [
        step("b", "cordon", 0),
        step("b", "uncordon", 9),
        step("b", "cordon", 20),
        step("b", "uncordon", 30, False),
    ]
    assert timelines.out_of_service([*twice, *stuck, step("c", "uncordon", 5)]) == {"a": 15}


def whole(text="x", **changes):
    """With every key that today's reports have."""
    found = report(text)
    found["nodes"][0].update(action=text, expected_seconds=70, out_of_service_seconds=12)
    more = {
        "cluster": text,
        "route": [{"release": text, "reason": text, "files": [], "restarted": []}],
        "checks": [{"name": text, "result": "passed"}],
        "estimate": {"seconds": 200, "basis": text},
        "commands": {"again": text, "rollback": text},
        "storage": [{"node": text, "moment": "after", "storage": text, "state": text}],
        "interruptions": [],
        "backups": [],
    }
    return checked({**found, **more, **changes})


def change_request(text="x", **changes):
    return whole(text, **{"playbook": "preflight", "status": "planned", "failures": [], "steps": [], **changes})


@pytest.mark.parametrize("render", [page, rendered])
@pytest.mark.parametrize("make", [whole, change_request])
def test_words_stay_text_in_every_section(render, make):
    assert Page(render(make(HOSTILE))).tags == Page(render(make())).tags


def test_the_change_request_has_what_an_approver_asks_for():
    titles = [each.title for each in documents.tables(change_request(), {})]
    assert titles == ["Route", "Plan", "Who will notice", "Checks", "Waivers", "The way back"]
    assert section("Plan", change_request()).rows == [["1", "x", "agent", "x", "x", "1m10s"]]
    assert section("Who will notice", change_request()).rows[0][0] == "Nobody"


def test_the_change_request_names_who_will_notice_and_promises_nothing_while_it_has_blockers():
    findings = [asdict(warning("workload-interrupted", "shop/db", "It moves."))]
    assert section("Who will notice", change_request(findings=findings)).rows == [["shop/db", "It moves."]]
    assert "Who will notice" not in page(change_request(status="failed"))


def test_the_metrics_name_the_cluster_and_give_the_outcome_and_the_durations():
    lines = metrics.text(whole('a "b" \\')).splitlines()
    labels = r'cluster="a \"b\" \\",playbook="upgrade"'
    assert f"evenkeel_run_failed{{{labels}}} 1" in lines
    assert f"evenkeel_run_duration_seconds{{{labels}}} 100" in lines
    assert rf'evenkeel_node_out_of_service_seconds{{{labels},node="a \"b\" \\"}} 12' in lines


def test_no_way_back_is_promised_without_a_backup():
    findings = [asdict(warning("backup-missing", "datastore", "There is no way back."))]
    assert section("The way back", change_request(findings=findings))[3:] == ("There is no way back.", "")
