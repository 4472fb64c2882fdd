---
lab: "{{ playbook_dir }}/../../tests/lab/lab"
origin: v1.32.3+rke2r1
target: v1.33.4+rke2r1
scratch: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
inventory: "{{ lookup('ansible.builtin.pipe', lab ~ ' inventory') }}"
release: "{{ lookup('ansible.builtin.pipe', lab ~ ' release ' ~ target ~ ' ' ~ release_options | default('')) }}"
report: "{{ lookup('ansible.builtin.file', scratch ~ '/report/report.json') | from_json }}"
# These two read the cluster afresh wherever they are used.
nodes: "{{ (lookup('ansible.builtin.pipe', lab ~ ' kubectl get nodes --output=json') | from_json)['items'] }}"
dns_image: "{{ lookup('ansible.builtin.pipe', lab ~ ' kubectl get deployment/rke2-coredns -n kube-system -o jsonpath={..image}') }}"
