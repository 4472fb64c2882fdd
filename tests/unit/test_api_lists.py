import json
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from plugins.module_utils.cluster import api
from plugins.module_utils.cluster.api import THROTTLED_PAUSES, Api, Busy

THROTTLED = 429, {"kind": "Status", "message": "too many requests"}


class Route:
    name = "fake"

    def __init__(self, *answers):
        self.answers, self.queries = list(answers), []

    def send(self, _method, path, _content, _headers):
        self.queries.append(dict(parse_qsl(urlsplit(path).query)))
        status, body = self.answers.pop(0)
        return status, json.dumps(body).encode()

    def listed(self, **selectors):
        items = Api(SimpleNamespace(headers=dict), [self]).items("/api/v1/pods", **selectors)
        return "".join(each["name"] for each in items)

    @property
    def tokens(self):
        return [query.get("continue") for query in self.queries]


def page(names, token=""):
    return 200, {"items": [{"name": name} for name in names], "metadata": {"continue": token}}


def expired(**status):
    return 410, {"kind": "Status", "message": "too old", **status}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=slept.append))
    return slept


@pytest.mark.parametrize("times", [0, 1, len(THROTTLED_PAUSES)])
def test_a_throttled_page_is_asked_for_again_and_no_item_is_lost_or_repeated(pauses, times):
    route = Route(page("ab", "one"), *[THROTTLED] * times, page("cd", "two"), page("e"))
    assert route.listed() == "abcde"
    assert route.tokens == [None, *["one"] * (times + 1), "two"]
    assert pauses == list(THROTTLED_PAUSES[:times])


def test_lasting_throttling_is_left_to_the_callers_wait(pauses):
    with pytest.raises(Busy, match="429: too many requests"):
        Route(page("ab", "one"), *[THROTTLED] * (len(THROTTLED_PAUSES) + 1)).listed()
    assert pauses == list(THROTTLED_PAUSES)


def test_an_expired_list_goes_on_with_the_token_that_is_offered(pauses):
    route = Route(page("ab", "one"), expired(metadata={"continue": "fresh"}), page("cd"))
    assert route.listed(labelSelector="app=db") == "abcd"
    assert route.tokens == [None, "one", "fresh"]
    assert all(query["labelSelector"] == "app=db" for query in route.queries)
    assert not pauses


@pytest.mark.parametrize("status", [{}, {"metadata": {}}, {"metadata": None}, {"metadata": {"continue": ""}}])
def test_an_expired_list_without_a_token_does_not_pass_for_a_whole_one(pauses, status):
    with pytest.raises(Busy, match="410: too old"):
        Route(page("ab", "one"), expired(**status)).listed()
    assert not pauses


@pytest.mark.parametrize(("rows", "expected"), [([{"cells": ["a", None]}], [{"Name": "a", "Node": None}]), (None, [])])
def test_a_tables_cells_are_named_by_their_columns(rows, expected):
    route = Route(THROTTLED, (200, {"columnDefinitions": [{"name": "Name"}, {"name": "Node"}], "rows": rows}))
    assert Api(SimpleNamespace(headers=dict), [route]).rows("/apis/longhorn.io/v1beta2/volumes") == expected
