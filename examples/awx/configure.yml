---
# Needs the collection awx.awx, and CONTROLLER_HOST with CONTROLLER_OAUTH_TOKEN in the environment.
- name: Create the job templates and the workflow
  hosts: localhost
  gather_facts: false
  vars_files: [templates.yml]
  tasks:
    - name: Job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        organization: "{{ awx_organization }}"
        project: "{{ awx_project }}"
        inventory: "{{ awx_inventory }}"
        credentials: ["{{ awx_credential }}"]
        execution_environment: "{{ awx_environment }}"
        playbook: "{{ item.playbook }}"
        extra_vars: "{{ item.extra_vars | default({}) }}"
        survey_enabled: "{{ 'survey' in item }}"
        survey_spec: "{{ lookup('ansible.builtin.file', 'surveys/' ~ item.survey ~ '.yml') | from_yaml if 'survey' in item else omit }}"
        ask_limit_on_launch: true
        ask_job_type_on_launch: true
        ask_diff_mode_on_launch: true
        job_slice_count: 1
        timeout: 0
      loop: "{{ awx_job_templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Workflow
      awx.awx.workflow_job_template:
        name: "{{ awx_workflow.name }}"
        organization: "{{ awx_organization }}"
        survey_enabled: true
        survey_spec: "{{ lookup('ansible.builtin.file', 'surveys/' ~ awx_workflow.survey ~ '.yml') | from_yaml }}"
        workflow_nodes: "{{ awx_workflow.nodes }}"
        destroy_current_nodes: true
