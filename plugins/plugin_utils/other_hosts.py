"""Connects a task to a second host of the inventory. Ansible gives a task one connection, and no way to ask for more.

This takes the steps that Ansible's task executor takes, with the other host's own variables.
"""

from __future__ import annotations

import copy
import multiprocessing
import os
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import become_loader, connection_loader


def action_on(name: str, action: ActionBase) -> tuple[ActionBase, dict[str, Any]]:
    """The same action, connected to the named host, and that host's variables."""
    task, manager = copy.copy(action._task), action._task.get_variable_manager()
    task.delegate_to, play = None, task.get_play()
    variables = manager.get_vars(play=play, host=manager._inventory.get_host(name), task=task)
    templar = action._templar.copy_with_new_env(available_variables=variables)
    # The worker still has the play's context, with any typed password and none that belongs to the task's own host.
    worker: Any = multiprocessing.current_process()
    context = worker._play_context.set_task_and_variable_override(task=task, variables=variables, templar=templar)
    context.post_validate(templar=templar)
    context.remote_addr = context.remote_addr or name
    context.connection = templar.template(variables.get("ansible_connection") or play.connection)
    connection = connection_loader.get(context.connection, context, None, ansible_playbook_pid=str(os.getppid()))
    if connection is None:
        raise AnsibleError(f"there is no connection plugin {context.connection}")
    keywords = {**task.dump_attrs(), "timeout": context.timeout, "password": context.password}
    keywords = {key: value for key, value in {**keywords, "become_pass": context.become_pass}.items() if value}
    keywords.pop("retries", None)

    def configure(kind: str, plugin: Any) -> None:
        names = constants.config.get_plugin_vars(kind, plugin._load_name)
        options = templar.template({each: variables[each] for each in names if each in variables})
        # Before ansible-core 2.19, an omitted value stays behind as a marker.
        options = {each: value for each, value in options.items() if value != variables.get("omit", ...)}
        plugin.set_options(task_keys=keywords, var_options=options)

    configure("connection", connection)
    configure("shell", connection._shell)
    if boolean(context.become or False):
        connection.set_become_plugin(become_loader.get(context.become_method))
        configure("become", connection.become)
    return type(action)(task, connection, context, action._loader, templar, action._shared_loader_obj), variables
