---
- name: Keep the kernel from loading SCTP
  ansible.builtin.lineinfile: {path: /etc/modprobe.d/no-sctp.conf, line: blacklist sctp, create: true, mode: "0644"}
  become: true
