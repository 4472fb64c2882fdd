from dataclasses import asdict
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from helpers.reports import checked
from plugins.module_utils.rules.findings import Finding
from plugins.module_utils.rules.reports import documents, reports, timelines
from plugins.plugin_utils import pages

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


def rendered(data):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(documents.markdown(data))


@pytest.mark.parametrize("render", [pages.html, rendered])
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
        report("https://a.example www.b.example @c #1")
    )


def test_the_page_needs_no_other_file():
    tags = Page(pages.html(report())).tags
    assert [each for each in tags if each[0] in ("script", "link") or {"src", "href"} & set(each[1])] == []


def test_a_report_with_only_the_required_keys_fits_the_schema():
    assert reports.outcome(checked(report(status="complete"))) == "Complete: 1 of 1 nodes run v; 1 upgraded in 1m40s."


def test_the_timeline_puts_a_step_in_its_nodes_row_and_place():
    steps = [{**report()["steps"][0], "subject": subject, "step": "drain"} for subject in ("h", "input")]
    rows = timelines.lay_out(report(steps=steps)).rows
    assert {name: bars[0][:3] for name, bars in rows.items()} == dict.fromkeys(["cluster", "x"], ("drain", 25, 50))


def test_a_finding_cannot_steer_the_terminal():
    assert str(Finding("id", "x", "a\x1b[2J\rb")) == "[id] a [2J b"


def test_what_many_hosts_failed_on_is_said_once():
    findings = [asdict(Finding("id", "file", "It is wrong.", "fix it."))]
    failures = [{"subject": name, "headline": f"{name}: staging failed", "findings": findings} for name in "abc"]
    assert reports.summary({**EMPTY, "failures": failures}).splitlines() == [
        "a: staging failed (likewise b, c)",
        "  [id] It is wrong.",
        "    Next: fix it.",
        "Failed. 0 of 0 nodes run v. This run cordoned and restarted no node.",
    ]


def test_every_waiver_that_was_given_is_listed_once():
    (table,) = [each for each in documents.tables(report(waivers=["id:x", "other:a:b"])) if each.title == "Waivers"]
    assert [row[:2] for row in table.rows] == [["id", "x"], ["other", "a:b"]]
