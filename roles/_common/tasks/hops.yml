---
# Takes the servers through one hop after another. It stops at a hop that agents must take too, and once the last hop is
# planned and backed up: the playbook's next plays take those nodes.
- name: Begin the next hop, if this one is done
  ansible.builtin.include_tasks: next_hop.yml
  when: _evenkeel_run.can_begin_next_hop

# Ansible cannot repeat a play. This loop stands in for `serial: 1`, and the lock enforces it as always.
- name: Upgrade the servers, one at a time
  ansible.builtin.include_tasks: one_server.yml
  loop: "{{ query('evenkeel.cluster._hosts', 'servers_on_the_way') }}"
  loop_control:
    loop_var: _evenkeel_server

- name: Prove the add-ons
  ansible.builtin.include_tasks: addons.yml
  when: _evenkeel_run.is_on_the_way and _evenkeel_run.addons_are_untried

- name: Go on with the route
  ansible.builtin.include_tasks: hops.yml
  when: _evenkeel_run.can_begin_next_hop
