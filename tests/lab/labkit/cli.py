"""The `lab` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Sequence

from . import (
    apps_bench,
    bench,
    cgroups,
    cluster,
    demo,
    faults,
    fragile,
    kube,
    layouts,
    machine,
    network,
    operators,
    prerequisites,
    release,
    route_bench,
    sample_app,
    scale,
    window_bench,
)
from .places import INVENTORY, WORKLOAD_IMAGE, Node, nodes
from .support import LabError, say

PASS_THROUGH = {
    "run": "COMMAND...: run it on the lab's network, with Ansible and this collection at hand",
    "observe": "COMMAND...: the same, while the observer watches; fails if either does",
    "faults": "CELLS COMMAND...: observe an upgrade that meets these faults, and rerun it until it is done",
    "kubectl": "ARGUMENTS...: run kubectl against any live server",
    "ssh": "NODE [COMMAND...]: run a command on a node",
}


def _some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        words = list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
        if not set(words) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)}")
        return words

    return read


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _layout(text: str) -> tuple[str, list[str]]:
    name, _, kinds = text.partition("=")
    return name, _some_of(list(layouts.LAYOUTS))(kinds)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lab", description="Real Kubernetes nodes in namespaces. See docs/dev/lab.md."
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    up = commands.add_parser("up", help="boot a cluster and wait until it is Ready")
    up.add_argument("--servers", type=int, default=3)
    up.add_argument("--agents", type=int, default=2)
    up.add_argument("--version", default=cluster.DEFAULT_RELEASE)
    up.add_argument("--with", dest="extras", type=_some_of(operators.NAMES), default=[], help=",".join(operators.NAMES))
    flaws = release.KILLALL_FAULTS
    up.add_argument("--killall-faults", type=_some_of(flaws), default=[], help=",".join(flaws))
    up.add_argument("--datastore", choices=layouts.DATASTORES, default="", help="etcd, but SQLite for one K3s server")
    kinds = "; ".join(f"{name}: {text}" for name, text in layouts.LAYOUTS.items())
    up.add_argument("--layout", type=_layout, action="append", default=[], metavar="NODE=LAYOUTS", help=kinds)
    commands.add_parser("inventory", help="print the path of the lab's inventory")
    build = commands.add_parser("release", help="print the path of a folder that holds a release")
    build.add_argument("version", help=", ".join(release.RELEASES))
    build.add_argument("--fault", choices=release.FAULTS, default="", help="build a release that is broken this way")
    app = commands.add_parser("app", help="deploy the sample application that the observer watches")
    app.add_argument("--fragile", action="store_true", help="deploy the applications that have no budget instead")
    for name, text in PASS_THROUGH.items():
        commands.add_parser(name, help=text)
    commands.add_parser("demo", help="boot, upgrade under observation, and clean up")
    timing = commands.add_parser("bench", help="time the collection against a plain script, on fresh labs")
    timing.add_argument("--runs", type=_count, default=3)
    timing.add_argument("others", nargs="*", metavar="COMMAND", help="a shell command to time as well, as one word")
    window = commands.add_parser("bench-window", help="time six agents, one at a time and three at once")
    window.add_argument("--runs", type=_count, default=3)
    route = commands.add_parser("bench-route", help="time two hops in one job, and as two upgrades")
    route.add_argument("--runs", type=_count, default=3)
    commands.add_parser("bench-apps", help="count the requests that applications without a budget lose")
    commands.add_parser("bench-scale", help="time the playbooks with 100 and 1,000 Nodes")
    commands.add_parser("down", help="remove everything that the lab made, except its cache")
    return parser


def _node(name: str) -> Node:
    if Node(name) not in nodes():
        raise LabError(f"There is no node {name}. The lab has {', '.join(node.name for node in nodes())}.")
    return Node(name)


def _pass_through(name: str, arguments: Sequence[str]) -> int:
    cluster.require_running()
    if len(arguments) < (2 if name == "faults" else 1):
        raise LabError(f"Usage: lab {name} {PASS_THROUGH[name].partition(':')[0]}")
    if name == "observe":
        return demo.observe(arguments)
    if name == "faults":
        trial = faults.Trial(arguments[1:], faults.read(arguments[0]))
        verdict = trial.run().verdict
        print(trial.current.output, verdict, sep="")
        return 0 if verdict.safe else 1
    command = list(arguments)
    if name == "kubectl":
        command = [*kube.kubectl_command(), *arguments]
    elif name == "ssh":
        command = [*machine.ssh_command(_node(arguments[0])), *arguments[1:]]
    environment = cluster.environment()
    with network.inside():
        try:
            os.execvpe(command[0], command, environment)
        except OSError as error:
            raise LabError(f"Cannot run {command[0]}: {error.strerror}") from error


def _benchmark(options: argparse.Namespace) -> None:
    if options.command == "bench":
        bench.compare(options.runs, list(filter(None, options.others)))
    elif options.command == "bench-apps":
        apps_bench.compare()
    elif options.command == "bench-route":
        route_bench.compare(options.runs)
    elif options.command == "bench-window":
        window_bench.compare(options.runs)
    else:
        scale.compare()


def _dispatch(words: Sequence[str]) -> int:
    if words and words[0] in PASS_THROUGH:
        return _pass_through(words[0], words[1:])
    options = _parser().parse_args(words)
    match options.command:
        case "up":
            kinds = options.killall_faults, options.datastore, dict(options.layout)
            cluster.up(options.servers, options.agents, options.version, options.extras, *kinds)
            print(f"Ready on {options.version} (cgroup v{cgroups.version()}): {', '.join(n.name for n in nodes())}")
            print(f"Workloads can use the image {WORKLOAD_IMAGE}")
        case "inventory":
            cluster.require_running()
            print(INVENTORY)
        case "release":
            prerequisites.ensure()
            print(release.folder_of(options.version, options.fault))
        case "app":
            cluster.require_running()
            (fragile if options.fragile else sample_app).deploy()
        case "demo":
            return demo.demonstrate()
        case "bench" | "bench-apps" | "bench-route" | "bench-window" | "bench-scale":
            _benchmark(options)
        case "down":
            cluster.down()
        case _:
            _parser().print_help()
            return 2
    return 0


def main() -> int:
    try:
        return _dispatch(sys.argv[1:])
    except LabError as error:
        say(f"lab: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
