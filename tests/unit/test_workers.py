"""A worker must not outlive its run, at whichever moment the run is killed."""

import subprocess
import sys
from pathlib import Path

import pytest

RUN = """
import multiprocessing, os, signal, sys, time
from plugins.plugin_utils.waiting import Waiter

def kill_the_run(run):
    print("killing", flush=True)
    os.kill(run, signal.SIGKILL)
    while os.getppid() == run:
        time.sleep(0.01)

def work(run):
    if sys.argv[1] == "starting":
        kill_the_run(run)
    with Waiter("it", "").at_work():
        if sys.argv[1] == "working":
            kill_the_run(run)
            time.sleep(5)
        print("carried on", flush=True)

worker = multiprocessing.get_context("fork").Process(target=work, args=[os.getpid()])
worker.start()
worker.join()
"""


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_a_worker_dies_with_its_run(moment):
    run = subprocess.run(
        [sys.executable, "-c", RUN, moment], cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False
    )
    assert run.stdout == "killing\n", run.stderr
