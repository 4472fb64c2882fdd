---
# What happens to one node. If a step fails, failure.yml runs in place of the rest.
- name: Prove the add-ons before the first agent, unless an earlier play has
  ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: addons}
  when: _evenkeel_run.addons_are_untried and _evenkeel_run.is_new_agent and ansible_play_batch | length == 1

- name: Take the node through its restart
  block:
    - name: Wait until the cluster can spare the node
      evenkeel.cluster.node_claim:
        run: "{{ _evenkeel_run.id }}"
      register: evenkeel_claim

    - name: Start no further node after a failure or a planned stop
      ansible.builtin.meta: end_play
      when: _evenkeel_run.has_stopped and not evenkeel_claim.claim

    - name: Leave a node alone that is not due
      ansible.builtin.meta: end_host
      when: not evenkeel_claim.claim

    - name: Run your hook before_drain
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: hook}
      vars: {_evenkeel_moment: before_drain}
      when: evenkeel_claim.cordon and 'before_drain' in evenkeel_claim.hooks

    - name: Cordon
      evenkeel.cluster.node_cordon:
        claim: "{{ evenkeel_claim.claim }}"
      when: evenkeel_claim.cordon

    - name: Move the VMs, and drain
      evenkeel.cluster.node_drain:
        claim: "{{ evenkeel_claim.claim }}"
        timeout: "{{ evenkeel_drain_timeout }}"
        leave_pods: "{{ evenkeel_leave_pods }}"
        delete_pods: "{{ evenkeel_delete_pods }}"
        stop_vms: "{{ evenkeel_stop_vms }}"
        migration_timeout: "{{ evenkeel_migration_timeout }}"
      when: evenkeel_claim.drain

    - name: Wait for the volumes to detach
      evenkeel.cluster.wait_volumes_healthy:
        claim: "{{ evenkeel_claim.claim }}"
        state: detached
        stall_timeout: "{{ evenkeel_drain_timeout }}"
      when: evenkeel_claim.drain

    - name: Wait for the evicted pods to start on other nodes
      evenkeel.cluster.wait_workloads_ready:
        claim: "{{ evenkeel_claim.claim }}"
        state: started
        timeout: "{{ evenkeel_workload_timeout }}"
      when: evenkeel_claim.drain

    - name: Check the other nodes again before your hooks change this one
      evenkeel.cluster.node_claim:
        claim: "{{ evenkeel_claim.claim }}"
      when: evenkeel_claim.cordon and ('after_drain' in evenkeel_claim.hooks or 'patch' in evenkeel_claim.hooks)

    - name: Run your hook after_drain
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: hook}
      vars: {_evenkeel_moment: after_drain}
      when: evenkeel_claim.cordon and 'after_drain' in evenkeel_claim.hooks

    - name: Run your hook patch
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: hook}
      vars: {_evenkeel_moment: patch}
      when: evenkeel_claim.restart and 'patch' in evenkeel_claim.hooks

    - name: Wait for any volume that your hooks have attached to detach
      evenkeel.cluster.wait_volumes_healthy:
        claim: "{{ evenkeel_claim.claim }}"
        state: detached
        stall_timeout: "{{ evenkeel_drain_timeout }}"
      when: evenkeel_claim.drain and ('after_drain' in evenkeel_claim.hooks or 'patch' in evenkeel_claim.hooks)

    - name: Leave a node out that is to be repaired
      evenkeel.cluster.node_release:
        claim: "{{ evenkeel_claim.claim }}"
        reason: "{{ evenkeel_claim.reason }}"
      when: evenkeel_claim.reason != ''

    - name: Run nothing more on a node that is out
      ansible.builtin.meta: end_host
      when: evenkeel_claim.reason != ''

    - name: Stop, killall, swap, and start or reboot
      evenkeel.cluster.swap_rke2_binary:
        claim: "{{ evenkeel_claim.claim }}"
        version: "{{ evenkeel_claim.version }}"
        keep_pods: "{{ not evenkeel_claim.drain }}"
        timeout: "{{ evenkeel_start_timeout }}"
      when: evenkeel_claim.restart and evenkeel_claim.swap

    - name: Stop, killall, write the configuration or rotate the certificates, and start
      evenkeel.cluster.node_restart:
        claim: "{{ evenkeel_claim.claim }}"
        config_dir: "{{ evenkeel_claim.config_dir }}"
        rotate_certificates: "{{ evenkeel_claim.rotate_certificates }}"
        keep_pods: "{{ not evenkeel_claim.drain }}"
        timeout: "{{ evenkeel_start_timeout }}"
      when: evenkeel_claim.restart and not evenkeel_claim.swap

    - name: Wait until the node is Ready, and prove that it works
      evenkeel.cluster.wait_node_ready:
        claim: "{{ evenkeel_claim.claim }}"
        timeout: "{{ evenkeel_start_timeout }}"

    - name: Run your hook after_start
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: hook}
      vars: {_evenkeel_moment: after_start}
      when: "'after_start' in evenkeel_claim.hooks"

    - name: Uncordon
      evenkeel.cluster.node_cordon:
        claim: "{{ evenkeel_claim.claim }}"
        state: uncordoned

    - name: Wait for the evicted workloads
      evenkeel.cluster.wait_workloads_ready:
        claim: "{{ evenkeel_claim.claim }}"
        timeout: "{{ evenkeel_workload_timeout }}"

    - name: Run your hook after_uncordon
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: hook}
      vars: {_evenkeel_moment: after_uncordon}
      when: "'after_uncordon' in evenkeel_claim.hooks"

    - name: Soak, and check the workloads again
      evenkeel.cluster.wait_workloads_ready:
        claim: "{{ evenkeel_claim.claim }}"
        soak: "{{ evenkeel_soak }}"
        timeout: "{{ evenkeel_workload_timeout }}"
      when: evenkeel_claim.soak

    - name: Wait for the volumes to recover
      evenkeel.cluster.wait_volumes_healthy:
        claim: "{{ evenkeel_claim.claim }}"
        timeout: "{{ evenkeel_volume_timeout }}"
        stall_timeout: "{{ evenkeel_volume_stall_timeout }}"

    - name: Pass your gates, and release the node
      evenkeel.cluster.node_release:
        claim: "{{ evenkeel_claim.claim }}"

  rescue:
    - name: Undo what is safe to undo
      ansible.builtin.import_tasks: failure.yml

    # While other agents are under way, the role finish reports instead.
    - name: Report the failure, which ends the playbook
      ansible.builtin.include_role: {name: evenkeel.cluster._common, tasks_from: report}
      when: ansible_play_batch | length == 1

    - name: Run nothing more on this node
      ansible.builtin.meta: end_host
