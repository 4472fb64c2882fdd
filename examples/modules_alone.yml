---
# Upgrades the hosts in the inventory's order with the modules alone, so list the servers first.
# It takes the variables release, release_files and cluster_kubeconfig. Unlike the roles, it makes no preflight,
# backup or report, and leaves the add-ons to addon_job_replace.
- name: Upgrade one node at a time
  hosts: all
  serial: 1
  gather_facts: false
  become: true
  module_defaults:
    group/evenkeel.cluster.cluster:
      kubeconfig: "{{ cluster_kubeconfig }}"
  tasks:
    - name: Take the lock, and wait until the cluster can spare the node
      evenkeel.cluster.node_claim:
      register: claimed

    - name: Cordon, move the VMs, and drain
      evenkeel.cluster.node_drain:
        claim: "{{ claimed.claim }}"

    - name: Wait for the volumes to detach
      evenkeel.cluster.wait_volumes_healthy:
        claim: "{{ claimed.claim }}"
        state: detached

    - name: Wait for the evicted pods to start on other nodes
      evenkeel.cluster.wait_workloads_ready:
        claim: "{{ claimed.claim }}"
        state: started

    - name: Stage, stop, killall, swap and start
      evenkeel.cluster.swap_rke2_binary:
        claim: "{{ claimed.claim }}"
        version: "{{ release }}"
        artifacts: "{{ release_files }}"

    - name: Wait until the node is Ready, and prove that it works
      evenkeel.cluster.wait_node_ready:
        claim: "{{ claimed.claim }}"
        version: "{{ release }}"

    - name: Uncordon
      evenkeel.cluster.node_cordon:
        claim: "{{ claimed.claim }}"
        state: uncordoned

    - name: Wait for the evicted workloads
      evenkeel.cluster.wait_workloads_ready:
        claim: "{{ claimed.claim }}"

    - name: Wait for the volumes to recover
      evenkeel.cluster.wait_volumes_healthy:
        claim: "{{ claimed.claim }}"

    - name: Release the node and the lock
      evenkeel.cluster.node_release:
        claim: "{{ claimed.claim }}"
