---
# Shared by every scenario. The lab is made for the cluster.yaml in its folder.
prerun: false
ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    ANSIBLE_CALLBACK_RESULT_FORMAT: yaml
    ANSIBLE_DIFF_ALWAYS: "true"
    ANSIBLE_LOG_PATH: ${MOLECULE_EPHEMERAL_DIRECTORY}/ansible.log
    AWS_EC2_METADATA_DISABLED: "true"
    OS_CLIENT_CONFIG_FILE: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/clouds.yaml
    OS_CLOUD: lab
    SLIPWAY_LAB_DIR: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab
    SLIPWAY_SETTINGS_FILE: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/settings.json
  playbooks:
    create: ${MOLECULE_PROJECT_DIRECTORY}/extensions/lab/playbooks/create.yml
    converge: ${MOLECULE_PROJECT_DIRECTORY}/playbooks/site.yml
    verify: ${MOLECULE_PROJECT_DIRECTORY}/extensions/lab/playbooks/verify.yml
    destroy: ${MOLECULE_PROJECT_DIRECTORY}/extensions/lab/playbooks/destroy.yml
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
