---
- name: Once the new paths work, point names and launch templates at them
  slipway.cluster.apply:
    through: move
    converged: "{{ site_converged }}"
  register: site_cloud

- name: Write the kubeconfig while both paths are open
  slipway.cluster.kubeconfig:

# One that has started meanwhile has the old config. Any later one starts from the new template.
- name: Find the machines again
  ansible.builtin.import_tasks: find_machines.yml
