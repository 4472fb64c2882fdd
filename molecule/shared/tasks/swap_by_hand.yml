---
# What a plain script does on the host `node`: stop, swap, start.
- name: Copy the release, stop the service, swap the files and start it
  ansible.builtin.command: "{{ lab }} run ansible --inventory={{ inventory }} {{ node }} {{ item }}"
  vars:
    data: /var/lib/rancher/rke2
    unit: rke2-{{ node.partition('-')[0] }}
  loop:
    - -m copy -a 'src={{ release }}/rke2.linux-amd64.tar.gz dest=/root/rke2.tar.gz'
    - -m copy -a 'src={{ release }}/rke2-images.linux-amd64.tar.zst dest={{ data }}/agent/images/by-hand.tar.zst'
    - -a 'systemctl stop {{ unit }}'
    - -a 'tar -xf /root/rke2.tar.gz -C /usr/local'
    - -a 'systemctl daemon-reload'
    - -a 'systemctl start --no-block {{ unit }}'
  changed_when: true

- name: Wait for the new kubelet
  ansible.builtin.command: "{{ lab }} kubectl get node/{{ node }} --no-headers"
  register: seen
  until: target in seen.stdout and ' Ready' in seen.stdout
  retries: 90
  delay: 2
  changed_when: false
