---
lab: "{{ playbook_dir }}/../../tests/lab/lab"
revision: "{{ lookup('ansible.builtin.env', 'LAB_REVISION', default='rke2r1') }}"
origin: v1.32.3+{{ revision }}
target: v1.33.4+{{ revision }}
add_ons: {rke2r1: [1.33.400, 1.33.400, 4.0.002], k3s1: [1.33.4, 33.0.1+up33.0.0]}
scratch: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
inventory: "{{ lookup('ansible.builtin.pipe', lab ~ ' inventory') }}"
release: "{{ lookup('ansible.builtin.pipe', lab ~ ' release ' ~ target ~ ' ' ~ release_options | default('')) }}"
report: "{{ lookup('ansible.builtin.file', scratch ~ '/report/report.json') | from_json }}"
# These two read the cluster afresh wherever they are used.
nodes: "{{ (lookup('ansible.builtin.pipe', lab ~ ' kubectl get nodes --output=json') | from_json)['items'] }}"
dns_image: "{{ lookup('ansible.builtin.pipe', lab ~ ' kubectl get pods -l k8s-app=kube-dns -n kube-system -o jsonpath={..image}') }}"
