---
# ansible-builder takes the Python libraries from the collection's own list.
version: 3
images:
  base_image:
    name: almalinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core~=2.19.0
  ansible_runner:
    package_pip: ansible-runner
  galaxy: collections/requirements.yml
  system:
    - openssh-clients
    - sshpass
additional_build_steps:
  prepend_galaxy:
    - RUN $PKGMGR install -y git-core
