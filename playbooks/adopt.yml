---
- name: Take the cluster over from kOps
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Check that it can be done and, once confirmed, end the old control plane
      slipway.cluster.adopt:
      register: adopt_result

    - name: Say what comes next
      ansible.builtin.debug:
        msg: The API of {{ adopt_result.cluster }} is down. Run site.yml and etcd_restore.yml now, then rolling_update.yml.
      when: adopt_result is changed and not ansible_check_mode
