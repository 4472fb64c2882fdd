"""A real Prometheus whose one alert fires while a file exists."""

import contextlib
import json
import socket
import subprocess
import urllib.request

from labkit import software
from labkit.support import until

FIRING = 'ALERTS{alertstate="firing"}'


def write_files(folder, seen_as=None):
    """Return its arguments. The alert is about a target that does not answer, which `set_alert` adds."""
    home = seen_as or folder
    job = {"job_name": "shop", "file_sd_configs": [{"files": [f"{home}/targets.json"], "refresh_interval": "1s"}]}
    intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    rules = {"groups": [{"name": "shop", "rules": [{"alert": "ShopDown", "expr": "up == 0"}]}]}
    settings = {"global": intervals, "rule_files": [f"{home}/rules.json"], "scrape_configs": [job]}
    for name, content in {"settings.json": settings, "rules.json": rules, "targets.json": []}.items():
        (folder / name).write_text(json.dumps(content))
    return [f"--config.file={home}/settings.json", f"--storage.tsdb.path={home}/data"]


def set_alert(folder, *, fires):
    (folder / "targets.json").write_text(json.dumps([{"targets": ["127.0.0.1:1"]}] if fires else []))


@contextlib.contextmanager
def running(folder):
    """Yield its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [software.prometheus(), *write_files(folder), f"--web.listen-address={address}"]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            until("Prometheus", lambda: urllib.request.urlopen(f"http://{address}/-/ready").close() is None)
            yield f"http://{address}"
        finally:
            server.kill()
