"""Runs the example project's job templates through ansible-runner, with their variables put together as AWX does."""

import itertools
import json
import shutil

import ansible_runner
import yaml

from labkit import cluster
from labkit.places import CHECKOUT, INVENTORY
from labkit.support import run

EXAMPLE = CHECKOUT / "examples/awx"
CODE = yaml.safe_load((EXAMPLE / "templates.yml").read_text())
TEMPLATES = {each["name"]: each for each in CODE["awx_job_templates"]}


def survey(name, **answers):
    """An unanswered question is blank, and every answer is text."""
    questions = yaml.safe_load((EXAMPLE / f"surveys/{name}.yml").read_text())["spec"]
    assert set(answers) <= {each["variable"] for each in questions}
    return {each["variable"]: str(answers.get(each["variable"], each.get("default", ""))) for each in questions}


def workflow():
    """Its nodes, from the root along the edges of success."""
    nodes = {each["identifier"]: each for each in CODE["awx_workflow"]["nodes"]}
    after = {
        name: [x["identifier"] for x in node.get("related", {}).get("success_nodes", ())]
        for name, node in nodes.items()
    }
    following = list(set(nodes) - set(itertools.chain(*after.values())))
    while following:
        (name,) = following
        yield name, nodes[name]["unified_job_template"]
        following = after[name]


class _Untrusted(yaml.SafeDumper):
    """AWX lets no answer or artifact be taken for a template."""


_Untrusted.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text, '"'))


class Job:
    def __init__(self, runner):
        self.status, self.events = runner.status, list(runner.events)
        with runner.stdout as file:
            self.output = file.read()
        last = [each["event_data"] for each in self.events if each["event"] == "playbook_on_stats"]
        self.artifacts = last[0]["artifact_data"] if last else {}

    @property
    def result(self):
        return self.artifacts["evenkeel_result"]


class Awx:
    def __init__(self, folder, inventory_variables):
        self._folder, self._variables, self.jobs = folder, inventory_variables, []
        galaxy = [shutil.which("ansible-galaxy", path=cluster.environment()["PATH"]), "collection"]
        run(*galaxy, "build", CHECKOUT, "--output-path", folder)
        run(*galaxy, "install", next(folder.glob("*.tar.gz")), "--offline", "--force", "-p", folder / "collections")

    def launch(self, name, variables, cancel_at="", hosts=None):
        """Each job has a folder of its own, so nothing on the controller passes from one to the next."""
        template, home = TEMPLATES[name], self._folder / f"job-{len(self.jobs)}"
        shutil.copytree(EXAMPLE, home / "project")
        shutil.copytree(EXAMPLE.with_name("hooks"), home / "project/hooks")
        inventory = yaml.safe_load(INVENTORY.read_text())
        inventory["all"]["vars"].update(self._variables)
        for group in [inventory["all"], *inventory["all"].get("children", {}).values()] if hosts else ():
            group["hosts"] = {key: each for key, each in group.get("hosts", {}).items() if key in hosts}
        extra = {**template.get("extra_vars", {}), **variables, "awx_job_template_name": name}
        for path, text in {"inventory/hosts.json": json.dumps(inventory), "env/extravars": ""}.items():
            (home / path).parent.mkdir()
            (home / path).write_text(text or "".join(f"{key}: {_flow(value)}" for key, value in extra.items()))
        seen = []
        runner = ansible_runner.run(
            private_data_dir=str(home),
            playbook=template["playbook"],
            envvars={**cluster.environment(), "ANSIBLE_COLLECTIONS_PATH": str(self._folder / "collections")},
            settings={"pexpect_timeout": 0.2, "idle_timeout": 60},
            event_handler=lambda event: seen.append(event.get("stdout", "")) or True,
            cancel_callback=lambda: bool(cancel_at) and cancel_at in "".join(seen),
            verbosity=3,
            quiet=True,
        )
        self.jobs.append(Job(runner))
        return self.jobs[-1]


def _flow(value):
    return yaml.dump(value, Dumper=_Untrusted, default_flow_style=True, width=10**9).partition("\n")[0] + "\n"
