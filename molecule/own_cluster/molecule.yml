---
# For real machines. `molecule test` only verifies, and changes nothing. See docs/try-it.md.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${EVENKEEL_INVENTORY:-EVENKEEL_INVENTORY-is-not-set}
        - --extra-vars=evenkeel_version=${EVENKEEL_VERSION}
        - --extra-vars=evenkeel_report_dir=${MOLECULE_PROJECT_DIRECTORY}/evenkeel-report
  playbooks:
    converge: ../../upgrade.yml
    verify: ../../verify.yml
scenario:
  converge_sequence: [converge, verify]
  test_sequence: [verify]
