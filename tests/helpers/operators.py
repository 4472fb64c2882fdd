"""A cluster in memory, for the waits for Rook-Ceph and CloudNativePG."""

from types import SimpleNamespace

from plugins.module_utils.cluster import lock
from plugins.module_utils.rules import labels
from plugins.module_utils.rules.inputs.settings import Settings
from plugins.module_utils.rules.plans.locks import Lock
from plugins.plugin_utils import waiting
from plugins.plugin_utils.state.run import Run
from plugins.plugin_utils.steps import node_queue, volumes

STALL = Settings().volume_stall_timeout


def await_recovery(task, node):
    chosen = task.settings
    volumes.await_healthy(task, node, chosen.waivers, 0, chosen.volume_stall_timeout, chosen.volume_timeout)


class Cluster:
    """Stands in for the API and the clock. `at` schedules a change."""

    def __init__(self, folder, monkeypatch):
        self.objects, self.groups, self.requests, self.changes, self.out, self.now = {}, set(), [], [], [], 0
        # Until the preflight has looked, the tasks are those of modules without a claim.
        self.run, self.has_run = Run(folder), False
        monkeypatch.setattr(waiting, "time", self)
        monkeypatch.setattr(lock, "read", lambda _: Lock(out=self.out))
        monkeypatch.setattr(node_queue, "companions", lambda _, node: set(self.out) - {node})
        for name in "abcd":
            self.node(name)

    def monotonic(self):
        return self.now + 1

    def sleep(self, _):
        self.now += 10
        for when, change in self.changes:
            if when == self.now:
                change()

    def at(self, seconds, change):
        self.changes.append((self.now + seconds, change))

    def put(self, plural, name, spec, status, **metadata):
        metadata = {"name": name, "namespace": "ns", "uid": name, **metadata}
        self.objects.setdefault(plural, {})[name] = {"metadata": metadata, "spec": spec, "status": status}

    def node(self, name, **spec):
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        self.put("nodes", name, spec, status, labels={"kubernetes.io/hostname": f"{name}.example"})

    def pod(self, name, node, since, **metadata):
        """It is ready since then, if ever. With no node it cannot be scheduled."""
        ready = {"type": "Ready", "status": str(bool(since)), "lastTransitionTime": since}
        status = {"phase": "Running", "conditions": [ready]}
        if not node:
            status = {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False"}]}
        self.put("pods", name, {"nodeName": node, "containers": []}, status, **metadata)

    def find(self, path):
        self.requests.append(path)
        name = path.rpartition("/")[2]
        return {} if name in self.groups else self.objects["nodes"].get(name)

    def items(self, path, **query):
        self.requests.append(path)
        selector = labels.selector(query.get("labelSelector", ""))
        listed = self.objects.get(path.rpartition("/")[2], {}).values()
        return (each for each in listed if labels.matches(each["metadata"].get("labels", {}), selector))

    def items_if_defined(self, _, plural):
        return list(self.items(plural))

    def task(self, **settings):
        waiter = waiting.Waiter("cluster", "")
        return SimpleNamespace(
            api=self, run=self.run, has_run=self.has_run, settings=Settings(**settings), waiter=waiter
        )

    def detect(self):
        self.has_run = True
        return [(each.id, each.severity) for each in volumes.detect(self.task())]

    def waits(self, step, node, **settings):
        """For how many seconds."""
        start = self.now
        step(self.task(**settings), node)
        return self.now - start
