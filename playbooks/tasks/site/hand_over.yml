---
- name: Say how to use the cluster
  slipway.cluster.say:
    msg: |-
      {{ site_kubeconfig.context }} answers at {{ site_kubeconfig.server }}. Try:
      {% set settings = slipway_settings_file | default(lookup('env', 'SLIPWAY_SETTINGS_FILE'), true) %}
      {% if settings and (settings | dirname ~ '/env') is file %}
        . {{ (settings | dirname ~ '/env') | quote }}
      {% endif %}
        kubectl --kubeconfig {{ site_kubeconfig.path | quote }}{{ site_context }} get nodes
      {% if roll_round.ssh_config | default('') %}
        ssh -F {{ roll_round.ssh_config | quote }} NODE_NAME
      {% endif %}
      When the kubeconfig's certificate has expired, kubeconfig.yml gives a new one.
  vars:
    site_kubeconfig: "{{ roll_round.kubeconfig | default(site_written) }}"
    site_context: "{{ ' --context ' ~ site_kubeconfig.context | quote if groups.slipway_clusters | default([]) else '' }}"
  when: site_kubeconfig is not skipped
  tags: [kubeconfig]

- name: Say which machines still await something
  slipway.cluster.say:
    msg: "{{ roll_round.awaiting }}"
  when: roll_round.awaiting | length > 0 and not roll_round.awaits_restore
  tags: ["{{ roll_tags }}"]
