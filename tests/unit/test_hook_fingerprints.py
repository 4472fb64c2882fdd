"""Which changes make a rolling reboot take a node again."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from ansible.errors import AnsibleError

from plugins.module_utils.rules.inputs.settings import Settings
from plugins.plugin_utils.steps import hook_fingerprints


def fingerprint(folder):
    def render(_host, text, _folder):
        if "item" in text:
            raise AnsibleError("'item' is undefined")
        return text.replace("{{ playbook_dir }}", str(folder))

    context = SimpleNamespace(load_tasks=lambda path: yaml.safe_load(Path(path).read_text()), render=render)
    run = SimpleNamespace(settings_of=lambda _: Settings(hook_patch=[str(folder / "hook.yml")]))
    return hook_fingerprints.of(SimpleNamespace(context=context, run=run, variables={"playbook_dir": folder}), "a")


@pytest.mark.parametrize(
    ("task", "file", "counts"),
    [
        ("ansible.builtin.copy: {src: a.conf, dest: /etc/a}", "files/a.conf", True),
        ("copy: src=a.conf dest=/etc/a", "a.conf", True),
        ("template: {src: '{{ playbook_dir }}/x/a.j2', dest: /etc/a}", "x/a.j2", True),
        ("copy: {src: '{{ item }}', dest: /etc}", "files/a.conf", True),
        ("copy: {src: tree/, dest: /etc}", "tree/deep/a.conf", True),
        ("copy: {content: \"{{ lookup('file', 'a.conf') }}\", dest: /etc/a}", "a.conf", True),
        ("script: fix.sh --now", "fix.sh", True),
        ("ansible.builtin.script: {cmd: fix.sh --now}", "fix.sh", True),
        ("include_tasks: more.yml", "files/named-by-more", True),
        ("include_role: {name: harden}", "roles/harden/files/a", True),
        ("{copy: {src: 'conf/{{ item }}', dest: /etc}, loop: [a]}", "conf/a", True),
        ("{copy: {src: '{{ item }}', dest: /etc}, with_fileglob: conf/*.conf}", "conf/a.conf", True),
        ("{file: {path: '{{ item }}'}, loop: [a.conf]}", "a.conf", False),
        ("copy: {src: a.conf, remote_src: true, dest: /etc/a}", "a.conf", False),
        ("lineinfile: {path: done.log, line: a}", "done.log", False),
    ],
)
def test_a_file_counts_if_the_hook_reads_it(task, file, counts, tmp_path):
    (tmp_path / "hook.yml").write_text(f"- {task}\n")
    (tmp_path / "more.yml").write_text("- copy: {src: named-by-more, dest: /a}\n")
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("first")
    before = fingerprint(tmp_path)
    (tmp_path / file).write_text("second")
    assert (fingerprint(tmp_path) != before) == counts


def test_the_same_files_in_another_folder_are_no_change(tmp_path):
    for name in ("job-1", "job-2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "hook.yml").write_text("- command: /bin/true\n")
    assert fingerprint(tmp_path / "job-1") == fingerprint(tmp_path / "job-2")
