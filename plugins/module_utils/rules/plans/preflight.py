"""Everything that speaks against a plan, in one answer."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Callable, Iterable, Iterator, Mapping, Sequence, TypeVar

from .. import labels
from ..drains import capacity, drains, empty_dirs, interruptions, pods, vms, webhooks
from ..drains.moves import DrainFacts
from ..findings import RERUN, Finding, blockers, waive, warning
from ..hosts import backups, etcd, host_checks, key_rotations, matching, services
from ..hosts.hosts import Host
from ..inputs.settings import Settings
from ..releases import known_problems, version_checks
from ..releases.versions import Version
from ..storage import attachments, storage_drains, storage_health
from . import configurations, hops, job_kinds, managers, nodes, overlaps, plans, reboots, repairs, rotations
from .job_kinds import JobKind
from .plans import Entry, Survey
from .reboots import RollingReboot

Rule = Callable[[Survey, Sequence[Entry]], Iterable["Finding | None"]]
T = TypeVar("T")
LONGHORN = "Longhorn's volumes are healthy, and can recover after each restart"


def _grouped(items: Iterable[T], key: str) -> dict[str, list[T]]:
    found = defaultdict(list)
    for item in items:
        found[getattr(item, key)].append(item)
    return found


def _not_running(host: Host) -> Finding:
    remedy = f"read `journalctl -u {host.service}` there, fix the cause, then {RERUN}."
    return Finding("service-not-running", host.node, f"On {host.name}, {host.not_up}.", remedy)


def _health(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    unfinished = {entry.node for entry in plan if entry.unfinished}
    ready = {node.name for node in survey.nodes if node.ready}
    taken_out = {node.name: node.taken_out.finding() for node in survey.nodes if node.taken_out}
    yield from (finding for name, finding in taken_out.items() if name != survey.settings.node)
    yield from (nodes.unfinished(x.node) for x in plan if x.unfinished and not x.due and x.node not in taken_out)
    # The node that goes first takes no other node's pods, and its restart may be the cure for its condition.
    first = next((entry.node for entry in plan if entry.due), "")
    for node in survey.nodes:
        expected = {"node-not-ready", "node-condition"} if node.name in {*unfinished, first} else set()
        yield from (each for each in nodes.health(node) if each.id not in expected)
    restarting = {entry.node for entry in plan if entry.restarts}
    for host in survey.hosts:
        if host.self_revert and host.node in unfinished:
            remedy = f"`journalctl -u {host.service}` on that host has the cause."
            yield warning(services.REVERTED, host.node, host.self_revert, remedy)
        # A clean restart is the cure for one that hangs.
        if host.node in unfinished or host.node not in ready or (host.hangs and host.node in restarting):
            continue
        if host.not_up:
            yield _not_running(host)
        if host.etcd:
            yield from etcd.troubles(host.node, host.etcd)


def _quorum(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    restarting = {entry.node for entry in plan if entry.restarts and entry.role == "server"}
    members = {host.node: host.etcd for host in survey.hosts if host.etcd}
    if not restarting:
        return
    # While a member that we left unfinished is down, the others cannot be spared yet. It goes first.
    if not any(entry.unfinished for entry in plan):
        yield from (etcd.cannot_spare(name, member) for name, member in members.items() if name in restarting)
    voters = max((member.voters for member in members.values()), default=0)
    etcd_only = {host.node for host in survey.hosts if host.is_server and not host.has_apiserver}
    apiservers = sum(entry.role == "server" and entry.node not in etcd_only for entry in plan)
    if voters == 1 or (apiservers == 1 and voters != etcd.FEWEST_TO_SPARE_ONE - 1):
        yield warning("api-downtime", "etcd", "There is one server or etcd member: the API will be down for a time.")
    elif voters == etcd.FEWEST_TO_SPARE_ONE - 1:
        problem = "etcd has two members and needs both: the API will be down for a time while each restarts."
        if survey.settings.allow_downtime:
            yield warning("api-downtime", "etcd", problem)
        else:
            remedy = "add a third server, or accept that with -e evenkeel_allow_downtime=true."
            yield Finding("api-downtime", "etcd", problem, remedy)


def _drained(survey: Survey, plan: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in plan if entry.restarts and not survey.selected[entry.host].keep_pods]


def _applications(name: str, sorting: pods.Sorting, facts: DrainFacts, options: pods.DrainOptions) -> Iterator[Finding]:
    interrupted = list(interruptions.foresee(sorting, facts, options))
    # One finding names all the pods to which no other node is open.
    told = [each for each in interrupted if pods.has_refuge(each.pods[0], facts.nodes)]
    yield from (interruptions.finding(each, options) for each in told)
    yield from drains.foresee(name, sorting, interrupted, facts, options)
    for __, found in drains.jobs_to_finish(sorting, facts, options):
        yield warning(found.id, found.object, f"{found.problem} The drain waits for it.") if found.blocks else found


def _empty_dirs(survey: Survey, going: Sequence[pods.Pod]) -> list[Finding]:
    contents = {name: held for host in survey.hosts for name, held in host.inspection.empty_dirs.items()}
    found = empty_dirs.check(going, contents, survey.settings.waivers)
    return found + list(filter(None, [empty_dirs.scratch(going, contents)]))


def _drains(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    spares = [nodes.lasting(node, survey.settings.waivers) for node in survey.nodes]
    facts = replace(survey.drain_facts, nodes=spares, room=capacity.free_room(spares, survey.pods))
    attached, going = _grouped(survey.attachments, "node"), []
    excused = partial(_excused, unfinished=any(entry.unfinished for entry in plan))
    for entry in _drained(survey, plan):
        options = survey.selected[entry.host]
        sorting = pods.sort(survey.pods.get(entry.node, ()), spares, options)
        yield from sorting.findings
        yield pods.downtime(entry.node, sorting, spares, options)
        yield from excused(_applications(entry.node, sorting, facts, options))
        moving = [pod for pod in pods.needing_care(sorting.going, options) if not pod.is_instance_manager]
        going += moving
        yield capacity.check(entry.node, moving, spares, facts.room)
        launched = {(pod.namespace, pod.owner_name) for pod in vms.launchers(sorting, options)}
        local = [vm for vm in survey.vms if vm.node == entry.node and (vm.namespace, vm.name) in launched]
        yield from (vms.judge(vm, spares, options.stop_vms) for vm in local)
        yield from excused(_storage_of(survey, entry, sorting, attached[entry.node]))
    yield from excused(_empty_dirs(survey, going))


def _webhooks(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding]:
    names = {entry.node for entry in plan if entry.restarts}
    restarting = [node for node in survey.nodes if node.name in names]
    leave_pods = survey.settings.leave_pods
    yield from webhooks.for_restart(survey.drain_facts.webhooks, restarting, survey.uses_flannel, leave_pods)


def _excused(findings: Iterable[Finding], *, unfinished: bool) -> Iterator[Finding]:
    """Our own unfinished node may be the cause, and must not be kept from finishing. Each gate looks again."""
    return (replace(each, severity="warning") if unfinished and each.blocks else each for each in findings)


def _storage_of(
    survey: Survey, entry: Entry, sorting: pods.Sorting, attached: Sequence[attachments.Attachment]
) -> Iterator[Finding]:
    storage, waivers = survey.storage, survey.settings.waivers
    fixed = storage_drains.fixed_engines(storage, entry.node, attachments.claims_of(sorting.leave), waivers)
    yield from fixed
    told = {each.object for each in fixed}
    local = [each for each in attached if each.label not in told]
    # What an interrupted drain has evicted is on its way to being detached.
    if not entry.unfinished:
        yield from attachments.foresee(local, sorting.going, sorting.leave, waivers)
    # The gate waits for the rebuild of a volume that can have a second replica.
    rebuildable = {each.label for each in storage.on(entry.node) if each.attached and storage.reach(each, waivers) > 1}
    found = storage_drains.replicas(storage, entry.node, waivers, allow_downtime=survey.settings.allow_downtime)
    yield from (each for each in found if not (each.id == "volume-last-replica" and each.object in rebuildable))


def _volumes(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    restarting = [entry for entry in plan if entry.restarts]
    stopping = {entry.node for entry in restarting if not survey.selected[entry.host].keep_pods}
    found = storage_health.check(survey.storage, survey.settings.waivers, stopping=stopping) if stopping else []
    for each in _excused(found, unfinished=any(entry.unfinished for entry in plan)):
        yield replace(each, severity="warning") if each.blocks and each.id not in storage_health.HOPELESS else each


def _images(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    staged = {entry.node for entry in plan if entry.staged}
    pulling = [host.node for host in survey.hosts if host.node in staged and host.pulls_images]
    if pulling:
        problem = f"No image archive of the release is on {pods.listing(pulling)}: staging pulls from the registries."
        yield warning("images-from-registry", pulling[0], problem)


def _hosts(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    restarting = {entry.host for entry in plan if entry.restarts}
    hosts = [host for host in survey.hosts if host.name in restarting]
    yield from host_checks.check(survey.hosts, hosts, survey.releases)


def _restarted_hosts(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    restarting = {entry.host for entry in plan if entry.restarts}
    hosts = [host for host in survey.hosts if host.name in restarting]
    yield from host_checks.for_restart(survey.hosts, hosts)
    yield from (each for host in hosts for each in known_problems.too_old(host.node, Version.find(host.settled)))


def _starts(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    yield from (each for entry in plan if entry.restarts for each in survey.starts.get(entry.host, ()))
    if any(entry.restarts and entry.role == "server" for entry in plan):
        yield from (key_rotations.key_rotation(node.name, node.encryption) for node in survey.nodes)


def _other_jobs(survey: Survey, _plan: Sequence[Entry], kind: JobKind) -> Iterator[Finding | None]:
    """An unfinished upgrade has a finding of its own."""
    return (host.unfinished_job(kind.finishes) for host in survey.hosts if host.round)


def _selection(survey: Survey, _plan: Sequence[Entry]) -> Iterator[Finding | None]:
    text = survey.settings.node_selector
    yield overlaps.unknown_label(survey.settings.topology_key, survey.nodes)
    if not any(labels.matches(node.labels, labels.selector(text)) for node in survey.nodes):
        problem = f"No Node has the labels that evenkeel_node_selector asks for: {text}."
        yield Finding("bad-input", "evenkeel_node_selector", problem, "see `kubectl get nodes --show-labels`.")


def _managers(survey: Survey, _plan: Sequence[Entry]) -> Iterator[Finding | None]:
    yield from (managers.upgrade_plan(item, survey.nodes) for item in survey.upgrade_plans)
    yield from map(managers.kured, survey.daemon_sets)


def _backup(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    servers, target = [host for host in survey.hosts if host.is_server], str(survey.releases[0])
    has_later_hops = len(survey.route) > 1
    if has_later_hops:
        first = hops.make(survey, survey.route)
        survey, plan = hops.aimed_at(survey, survey.route[0]), [entry for entry in first if entry.role == "server"]
    backs_up = bool(plans.to_back_up(survey, plan))
    if (backs_up or has_later_hops) and any(host.datastore == backups.EXTERNAL for host in servers):
        problem = "The datastore is external, so only you can back it up."
        remedy = "take a backup of it now, and confirm that with the waiver."
        yield Finding("backup-yours", "datastore", problem, remedy, waivable=True)
    if not backs_up and any(entry.due and entry.staged for entry in plan) and not plans.backed_up(servers, target):
        problem = f"No backup from before {target} is on the servers, and it is too late for one: there is no way back."
        yield warning("backup-missing", "datastore", problem)


def without_api(
    settings: Settings, releases: Sequence[Version], hosts: Sequence[Host], starts: Mapping[str, Sequence[Finding]]
) -> list[Finding]:
    """What the hosts alone say. It may be why the API does not answer."""
    found = list(host_checks.check(hosts, hosts, releases))
    found += [each for host in hosts if host.etcd for each in etcd.troubles(host.node, host.etcd)]
    found += [each for findings in starts.values() for each in findings]
    found += [nodes.unfinished(host.node) for host in hosts if host.restart_unfinished]
    return blockers(waive(dict.fromkeys(found), settings.waivers))


# What stands in the way of a node's restart today may be gone by the night of the upgrade.
_RESTART_RULES: dict[str, Rule] = {
    "The nodes, their services and etcd's members are healthy": _health,
    "Each node would start again with its settings, files and kernel": _starts,
    "etcd keeps its quorum, and the API stays up": _quorum,
    "No other tool is about to restart a node": _managers,
    "Each node can be drained: its applications, budgets, Jobs, emptyDirs, volumes and VMs": _drains,
    "No restart takes an admission webhook away": _webhooks,
    LONGHORN: _volumes,
    "No reboot or restart ends the run itself": reboots.check_hosts,
    "The node selector and the topology key match the Nodes": _selection,
}


def _apply(survey: Survey, plan: Sequence[Entry], *rules: Rule) -> list[Finding]:
    found = [each for rule in rules for each in rule(survey, plan) if each]
    return waive(dict.fromkeys(found), survey.settings.waivers)


def _matching(survey: Survey, _plan: Sequence[Entry]) -> list[Finding]:
    sides = survey.hosts, survey.nodes, survey.settings.exclude_nodes
    return matching.check_exclusions(*sides, survey.excluded_hosts) + matching.check(*sides)


def not_yet_blocking(findings: Iterable[Finding]) -> list[Finding]:
    """For a run that only stages."""
    return [
        replace(each, severity="warning", problem=f"This would block the upgrade: {each.problem}")
        if each.blocks
        else each
        for each in findings
    ]


def checks(survey: Survey, plan: Sequence[Entry], *, only_stages: bool = False) -> dict[str, list[Finding]]:
    """For an upgrade: what each check has found, by what it makes sure of."""
    always: dict[str, Rule] = {
        "Every Node has a host in the inventory, and every host is a Node": _matching,
        "Each step between the versions is supported": version_checks.check,
        "The hosts are supported, have valid certificates, and agree on their settings": _hosts,
        "The nodes have the release's images as archives": _images,
    }
    for_restarts: dict[str, Rule] = {
        **_RESTART_RULES,
        "The datastore can be backed up": _backup,
        "No other job is unfinished": partial(_other_jobs, kind=job_kinds.UPGRADE),
    }
    found = {name: _apply(survey, plan, rule) for name, rule in {**always, **for_restarts}.items()}
    found.update({name: not_yet_blocking(found[name]) for name in for_restarts if only_stages})
    return {name: each for name, each in found.items() if name != LONGHORN or survey.storage.volumes}


def merged(found: Mapping[str, Sequence[Finding]]) -> list[Finding]:
    """The blockers come first."""
    return sorted(dict.fromkeys(x for findings in found.values() for x in findings), key=lambda each: not each.blocks)


def verdict(findings: Iterable[Finding]) -> str:
    severities = {each.severity for each in findings}
    words = {"blocker": "failed", "waived": "waived", "warning": "warning"}
    return next((word for severity, word in words.items() if severity in severities), "passed")


def _is_beside_the_point(finding: Finding, kind: JobKind) -> bool:
    """What the run is there to fix is no reason against it."""
    if kind.rotates:
        return finding.id in ("certificate-expired", "certificate-expiring")
    return kind.configures and finding.id == "config-newer" and ":" not in finding.object


def check_same_release(
    survey: Survey,
    plan: Sequence[Entry],
    kind: JobKind,
    earlier: RollingReboot | None = None,
    current: RollingReboot | None = None,
) -> list[Finding]:
    """For every run that restarts nodes and is no upgrade."""
    listed = earlier.pending + earlier.done if earlier else []
    rules: list[Rule] = [_matching, partial(reboots.check_same_release, own=listed), partial(_other_jobs, kind=kind)]
    if current:
        rules.append(partial(reboots.check, earlier=earlier, current=current))
    if kind.rotates:
        rules.append(lambda survey, _plan: rotations.authorities(survey.hosts))
    if kind.configures:
        rules.append(configurations.check)
    rules.append(repairs.check if kind.takes_out else _restarted_hosts)
    found = [
        each for each in _apply(survey, plan, *rules, *_RESTART_RULES.values()) if not _is_beside_the_point(each, kind)
    ]
    if kind.takes_out:
        # The repair may be the cure.
        found = [replace(each, severity="warning") if each.id == "will-not-start" else each for each in found]
    return sorted(found, key=lambda each: not each.blocks)
