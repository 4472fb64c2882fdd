"""The fault matrix. Each cell strikes a running upgrade, and the same command must then finish the job."""

from __future__ import annotations

import contextlib
import os
import random
import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from . import disks, machine, processes, traps
from .commands import Controller
from .observer import Observer, window_of
from .places import Node, nodes
from .support import LabError, say, until

STATES = ("claimed", "cordoned", "killed", "swapped", "started", "uncordoned")
OUTAGE_SECONDS, CELL_SECONDS = 40, 900
NO_SSH = "INPUT -p tcp --dport 22 -j REJECT --reject-with tcp-reset"


class Cell(NamedTuple):
    fault: str
    role: str
    state: str

    def __str__(self) -> str:
        return ":".join(self)


RACE, STALL = Cell("race", "cluster", "planned"), Cell("stall", "server", "ordering")


def read(text: str) -> list[Cell]:
    """Cells between commas. `seed=N` stands for a kill and a power cut, at states that the number picks."""
    if re.fullmatch(r"seed=\d+", text):
        dice = random.Random(text)
        return [Cell("kill", "server", dice.choice(STATES)), Cell("power-cut", "agent", dice.choice(STATES))]
    pattern = rf"(kill|power-cut|lost-ssh|api-outage):(server|agent):({'|'.join(STATES)}|replacing)|{RACE}|{STALL}"
    pattern += rf"|full-disk:(server|agent):({'|'.join(traps.ON_NODE)})"
    for word in text.split(","):
        if not re.fullmatch(pattern, word):
            raise LabError(f"{word!r} is no cell. See docs/dev/faults.md.")
    return [Cell(*word.split(":")) for word in text.split(",")]


class Trial:
    """One upgrade that meets the cells in turn. Each rerun comes from another controller."""

    def __init__(self, command: Sequence[str], cells: Sequence[Cell]) -> None:
        self._command, self._cells = list(command), cells
        self._window = window_of(command)
        # A run that has lost its host would wait a quarter of an hour for it.
        self._options = ["--extra-vars=evenkeel_start_timeout=60"] * any(cell.fault == "lost-ssh" for cell in cells[:2])
        self._may_fail = False
        self._hit: Node | None = None
        self._repeats: Counter[Node] = Counter()
        self._runs: list[Controller] = []

    @property
    def current(self) -> Controller:
        return self._runs[-1]

    def _start(self) -> Controller:
        self._runs.append(Controller([*self._command, *self._options]))
        return self.current

    def _expect(self, holds: object, problem: str) -> None:
        if not holds:
            raise LabError(f"{problem} The last run said:\n{''.join(self.current.lines[-120:])}")

    def _rerun(self) -> None:
        self._expect(self._may_fail, "A run ended before the next cell, and no fault had struck it.")
        self._may_fail, run = False, self._start()
        if self._hit is None:
            return
        name = self._hit.name
        turn = re.compile(rf"^\S+ Node (\d+) of \d+: {name},", re.MULTILINE)
        self._advance(run, lambda: turn.search(run.output))
        found = turn.search(run.output)
        self._expect(found and int(found[1]) <= self._window, "The rerun did not take the struck node first.")
        say(f"  the rerun takes {name} first")

    def _advance(self, run: Controller, look: Callable[[], object]) -> bool:
        """Let the run go on until `look` is true, or to its end. It cannot pass a state between two looks."""
        deadline = time.monotonic() + CELL_SECONDS
        while run.process.poll() is None and time.monotonic() < deadline:
            held = run.is_held(0.3)
            with contextlib.suppress(LabError):
                if look():
                    return True
                if held:
                    run.proceed()
        self._expect(run.process.poll() is not None, "The run got nowhere.")
        run.wait()
        return False

    def _reach(self, cell: Cell) -> Node:
        traps.arm(cell.role, cell.state)
        found: list[Node | None] = [None]

        def look() -> Node | None:
            found[0] = traps.victim(cell.role, cell.state, self._window if cell.role == "agent" else 1)
            return found[0]

        while not self._advance(self.current, look):
            self._rerun()
        assert found[0]
        return found[0]

    def _race(self) -> None:
        rivals = [self.current, self._start()]
        while not all("Plan: " in run.output and run.is_held(0) for run in rivals):
            self._expect(all(run.process.poll() is None for run in rivals), "A rival ended before its plan.")
            for run in rivals:
                if run.is_held(0.1) and "Plan: " not in run.output:
                    run.proceed()
        for run in rivals:
            run.proceed()
        until("the rivals to try the lock", lambda: all(run.is_held(0) for run in rivals))
        holder = str((traps.lease() or {})["spec"]["holderIdentity"])
        winner, loser = sorted(rivals, key=lambda run: not holder.startswith(run.name))
        self._runs[-2:] = [loser, winner]
        self._expect_refusal(loser, f"[lock-held] {holder}")

    def _expect_refusal(self, run: Controller, text: str) -> None:
        run.set_free()
        self._expect(run.wait() == 2 and text in run.output, f"A run did not end with {text}:\n{run.output[-3000:]}")

    def _stall(self, node: Node) -> None:
        """The holder has checked the lock, and its order to restart is on the host, when it stalls."""
        stalled, self._may_fail = self.current, True
        stalled.signal_all(signal.SIGSTOP)
        self._rerun()
        self._expect("Taking over from" in self.current.output, "The second run did not take the lock over.")
        traps.disarm()
        stalled.signal_all(signal.SIGCONT)
        self._expect_refusal(stalled, "[lock-lost]")
        self._expect(not traps.restarts(node), "The former holder's order was carried out.")

    def _kill(self, _: Node) -> None:
        self.current.kill()

    def _lose_ssh(self, node: Node) -> None:
        machine.console(node, f"iptables -I {NO_SSH}")
        traps.disarm()
        if self._window > 1:
            # Until its deadline the node is only slow, and the window slides past it.
            self._advance(self.current, lambda: traps.lock().get("failed"))
        begun = {*map(Node, traps.lock()["out"]), *filter(traps.restarts, nodes())}
        self._advance(self.current, lambda: False)
        self._expect("[host-unreachable]" in self.current.output, "The run did not fail for the lost connection.")
        self._expect(set(filter(traps.restarts, nodes())) <= begun, "Another node was restarted.")
        self._expect(traps.lock()["out"] == [node.name], "The struck node is not the only one that is out.")
        machine.console(node, f"iptables -D {NO_SSH}")
        self._options = []

    def _stop_api(self, _: Node) -> None:
        apiservers = [each.pid for each in processes.scan() if each.name == "kube-apiserver"]
        for pid in apiservers:
            os.kill(pid, signal.SIGSTOP)
        traps.disarm()
        end = time.monotonic() + OUTAGE_SECONDS
        self._advance(self.current, lambda: time.monotonic() > end)
        for pid in apiservers:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)

    def _fill_disk(self, node: Node) -> None:
        disks.fill(node)
        traps.disarm()
        self._advance(self.current, lambda: node.name not in traps.lock()["out"])
        self._expect(node.name not in traps.traces(), "The node is not in service while its disk is full.")
        self._expect(
            machine.console(node, "systemctl list-units --state=active --no-legend 'rke2-*'"), "Its service is down."
        )
        disks.free(node)
        self._hit = None

    def _strike(self, cell: Cell) -> None:
        if cell == RACE:
            self._race()
            say(f"{cell}: one of two runs was refused")
            return
        node = self._hit = self._reach(cell)
        say(f"{cell}: strikes {node.name}")
        self._may_fail = True
        # Only a restart that lost its power before the swap has to be made again.
        self._repeats[node] += (cell.fault, cell.state) == ("power-cut", "killed")
        faults: dict[str, Callable[[Node], None]] = {
            "kill": self._kill,
            "power-cut": machine.cut_power,
            "lost-ssh": self._lose_ssh,
            "api-outage": self._stop_api,
            "stall": self._stall,
            "full-disk": self._fill_disk,
        }
        faults[cell.fault](node)
        traps.disarm()

    def _finish(self) -> None:
        self._advance(self.current, lambda: False)
        if self.current.wait():
            self._rerun()
            self._advance(self.current, lambda: False)
        self._expect(self.current.wait() == 0 and " Complete: " in self.current.output, "The job was not finished.")
        self._expect(not traps.traces(), f"Left behind: {traps.traces()}.")
        for node in nodes():
            count = traps.restarts(node)
            self._expect(count == 1 + self._repeats[node], f"{node.name} was restarted {count} times.")

    def run(self) -> Observer:
        traps.install()
        for node in nodes() if any(cell.fault == "full-disk" for cell in self._cells) else ():
            disks.attach(node)
        try:
            with Observer(self._window) as observer:
                self._start()
                for cell in self._cells:
                    self._strike(cell)
                self._finish()
        finally:
            for run in self._runs:
                if run.process.poll() is None:
                    run.signal_all(signal.SIGKILL)
                run.set_free()
            traps.disarm()
        return observer
