---
lab: "{{ playbook_dir }}/../../tests/lab/lab"
target: v1.33.4+rke2r1
reports: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
