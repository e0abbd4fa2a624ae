---
- name: Write a first manifest
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Write the manifest, and check it
      slipway.cluster.init:
        name: "{{ slipway_name | default(omit) }}"
        cloud: "{{ slipway_cloud | default(omit) }}"
        zones: "{{ slipway_zones | default(omit) }}"
        access: "{{ slipway_access | default(omit) }}"
        state_store: "{{ slipway_state_store | default(omit) }}"
        path: "{{ slipway_manifest | default(omit) }}"
