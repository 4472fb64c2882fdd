"""K3s with three servers goes up two minor versions, with the files and the channel on a mirror."""

from helpers import lab
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import mirror, release, sample_app
from labkit.observer import Observer

SERVERS, AGENTS, OPTIONS = 3, 2, {"version": "v1.31.4+k3s1"}


def test_one_command_takes_both_hops_and_restarts_each_agent_once(tmp_path):
    sample_app.deploy()
    with mirror.serving({f"/{each}": release.folder_of(each) for each in (K3S_OLD, K3S_NEW)}) as source:
        options = {"version": K3S_NEW, "artifacts": source.url, "channel_url": f"{source.url}/channels"}
        unknown = Playbook(tmp_path, name="preflight", **options).fails(
            "for the servers to pass through, in evenkeel_via"
        )
        assert unknown.blockers() == {"channel-unknown:v1.32"}
        Playbook(tmp_path, name="preflight", via=K3S_OLD, **options).succeeds()

        source.channels["v1.32"] = K3S_OLD
        Playbook(tmp_path, name="stage", **options).succeeds()
        # Staging has settled the hop.
        source.channels["v1.32"] = "v1.32.9+k3s1"
        with Observer() as observer:
            run = Playbook(tmp_path, **options).succeeds()
    verdict = observer.verdict
    assert (verdict.safe, verdict.failed_requests) == (True, 0), str(verdict)
    assert verdict.restarts == {name: 2 if name.startswith("server") else 1 for name in lab.nodes()}
    assert [hop["release"] for hop in run.report["route"]] == [K3S_OLD, K3S_NEW]
    assert (set(lab.versions().values()), lab.traces()) == ({K3S_NEW}, [])
