---
# What configure.yml creates. Set the first five to what your AWX has.
awx_organization: Default
awx_project: Evenkeel
awx_inventory: Production cluster
awx_credential: Production SSH
awx_environment: Evenkeel

awx_job_templates:
  - {name: Evenkeel plan, playbook: preflight.yml, survey: release}
  - {name: Evenkeel stage, playbook: stage.yml, survey: release}
  - {name: Evenkeel canary, playbook: upgrade.yml, survey: release, extra_vars: {evenkeel_stop_after: 1}}
  - {name: Evenkeel roll, playbook: upgrade.yml, survey: release}
  # It has no survey, so that a schedule can run it as a drift check. The workflow gives it the release.
  - {name: Evenkeel verify, playbook: verify.yml}
  - {name: Evenkeel reboot, playbook: reboot.yml, survey: reboot}
  # Set evenkeel_config_dir in the inventory, to a folder of this project.
  - {name: Evenkeel configure, playbook: roll_out_config.yml}
  - {name: Evenkeel rotate certificates, playbook: rotate_certificates.yml}
  - {name: Evenkeel take out, playbook: take_out.yml, survey: take_out}
  - {name: Evenkeel bring back, playbook: bring_back.yml, survey: bring_back}
  - {name: Evenkeel status, playbook: status.yml}

awx_workflow:
  name: Evenkeel monthly upgrade
  survey: release
  nodes:
    - identifier: plan
      unified_job_template: {type: job_template, name: Evenkeel plan, organization: {name: "{{ awx_organization }}"}}
      related: {success_nodes: [{identifier: stage}]}
    - identifier: stage
      unified_job_template: {type: job_template, name: Evenkeel stage, organization: {name: "{{ awx_organization }}"}}
      related: {success_nodes: [{identifier: approve-canary}]}
    - identifier: approve-canary
      unified_job_template: {type: workflow_approval, name: Approve the canary, timeout: 604800}
      related: {success_nodes: [{identifier: canary}]}
    - identifier: canary
      unified_job_template: {type: job_template, name: Evenkeel canary, organization: {name: "{{ awx_organization }}"}}
      related: {success_nodes: [{identifier: approve-roll}]}
    - identifier: approve-roll
      unified_job_template: {type: workflow_approval, name: Approve the other nodes, timeout: 86400}
      related: {success_nodes: [{identifier: roll}]}
    - identifier: roll
      unified_job_template: {type: job_template, name: Evenkeel roll, organization: {name: "{{ awx_organization }}"}}
      related: {success_nodes: [{identifier: verify}]}
    - identifier: verify
      unified_job_template: {type: job_template, name: Evenkeel verify, organization: {name: "{{ awx_organization }}"}}
