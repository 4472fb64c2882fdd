from helpers import lab
from labkit import kube
from plugins.module_utils.cluster import access, api


def test_a_list_that_expires_between_two_pages_goes_on(monkeypatch, namespace):
    credentials, read, refusals = access.Credentials(str(kube.KUBECONFIG)), api._way_on, []
    monkeypatch.setattr(api, "_way_on", lambda data: refusals.append(data) or read(data))
    items = api.Api(credentials, [credentials.own_route()]).items("/api/v1/nodes", limit="1")
    first = next(items)
    kube.kubectl("label", "namespace", namespace.name, "written=later")
    revision = lab.etcd("server-1", "maintenance/status")["header"]["revision"]
    lab.etcd("server-1", "kv/compaction", revision=revision)
    assert [each["metadata"]["name"] for each in (first, *items)] == sorted(lab.nodes())
    assert b"Expired" in refusals[0]
