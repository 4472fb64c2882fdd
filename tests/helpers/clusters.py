"""Plain descriptions of clusters, for the tests of the rules."""

from dataclasses import replace

from plugins.module_utils.rules.drains.pods import DrainOptions
from plugins.module_utils.rules.hosts.etcd import Member
from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.hosts.inspections import Inspection
from plugins.module_utils.rules.inputs.settings import Settings
from plugins.module_utils.rules.plans import plans, preflight
from plugins.module_utils.rules.plans.nodes import Node

OLD, NEW = "v1.32.3+rke2r1", "v1.33.4+rke2r1"


def survey(servers=3, agents=2, running=OLD, **settings):
    chosen = Settings(**{"version": NEW, **settings})
    names = [f"server-{n + 1}" for n in range(servers)] + [f"agent-{n + 1}" for n in range(agents)]
    hosts, nodes = [], []
    for name in names:
        role = name.partition("-")[0]
        host = Host(name, role, name, on_disk=running, running=running, image_sets=["rke2-images"])
        if role == "server":
            control_plane = {"kube-apiserver": running.partition("+")[0]}
            host = replace(host, etcd=Member("", servers, servers - 1), control_plane=control_plane, datastore="etcd")
        hosts.append(host)
        nodes.append(Node(name, running, role == "server"))
    options = DrainOptions(
        chosen.leave_pods, chosen.delete_pods, chosen.waivers, chosen.allow_downtime, chosen.stop_vms
    )
    return plans.Survey(chosen, hosts, nodes, dict.fromkeys(names, options))


def with_node(seen, which, **changes):
    return replace(seen, nodes=[replace(node, **changes) if node.name == which else node for node in seen.nodes])


def with_host(seen, which, **changes):
    return replace(seen, hosts=[replace(host, **changes) if host.name == which else host for host in seen.hosts])


def inspected(seen, which, **told):
    return with_host(seen, which, inspection=Inspection(**told))


def limited(seen, *names):
    return replace(seen, selected={name: seen.selected[name] for name in names})


def order(seen):
    return [entry.node for entry in plans.make(seen) if entry.due]


def found(seen, severity="blocker"):
    return [
        each.key for each in preflight.merged(preflight.checks(seen, plans.make(seen))) if each.severity == severity
    ]
