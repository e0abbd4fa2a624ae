control-plane-a:
  APIServer: https://127.0.0.1
  Assets:
  - {folder: /usr/local/bin, name: kubelet, sha256: (published), url: 'https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubelet'}
  - {folder: /usr/local/bin, name: kube-proxy, sha256: (published), url: 'https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kube-proxy'}
  - {folder: /usr/local/bin, name: kube-apiserver, sha256: (published), url: 'https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kube-apiserver'}
  - {folder: /usr/local/bin, name: kube-controller-manager, sha256: (published), url: 'https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kube-controller-manager'}
  - {folder: /usr/local/bin, name: kube-scheduler, sha256: (published), url: 'https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kube-scheduler'}
  - {folder: /usr/local/bin, name: kubectl, sha256: (published), url: 'https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubectl'}
  - folder: /usr/local/bin
    members: [containerd, containerd-shim-runc-v2, ctr]
    name: containerd
    sha256: (published)
    url: https://github.com/containerd/containerd/releases/download/v2.3.9/containerd-2.3.9-linux-amd64.tar.gz
  - {folder: /usr/local/bin, name: runc, sha256: (published), url: 'https://github.com/opencontainers/runc/releases/download/v1.5.4/runc.amd64'}
  - folder: /opt/cni/bin
    members: [ptp, host-local, portmap, loopback]
    name: cni-plugins
    sha256: (published)
    url: https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-amd64-v1.9.1.tgz
  - folder: /usr/local/bin
    members: [etcd, etcdctl, etcdutl]
    name: etcd
    sha256: (published)
    url: https://github.com/etcd-io/etcd/releases/download/v3.6.18/etcd-v3.6.18-linux-amd64.tar.gz
  - {folder: /var/lib/slipway/addons, name: openstack-cloud-controller-manager-1.yaml, sha256: 7079e3546712fb05c9e3ce29e2663f92dfa1a33f1c6f2f73327fe0f25c2e4ab3, url: 'https://raw.githubusercontent.com/kubernetes/cloud-provider-openstack/v1.34.1/manifests/controller-manager/cloud-controller-manager-roles.yaml'}
  - {folder: /var/lib/slipway/addons, name: openstack-cloud-controller-manager-2.yaml, sha256: 307401cce798d4300d1fd78b4060c3287dae87d498d0201161049f8bdb5c38be, url: 'https://raw.githubusercontent.com/kubernetes/cloud-provider-openstack/v1.34.1/manifests/controller-manager/cloud-controller-manager-role-bindings.yaml'}
  - {folder: /var/lib/slipway/addons, name: openstack-cloud-controller-manager-3.yaml, sha256: b636874e5c31a0e842cb9b33c1b0cc55367763bb7fe76d41b571ed5db734fa11, url: 'https://raw.githubusercontent.com/kubernetes/cloud-provider-openstack/v1.34.1/manifests/controller-manager/openstack-cloud-controller-manager-ds.yaml'}
  - {folder: /var/lib/slipway/addons, name: cinder-csi-driver-1.yaml, sha256: d5860423b4484c0015291ef2ad64b4455293a3b3b046cf9a44a876985f767ee5, url: 'https://raw.githubusercontent.com/kubernetes/cloud-provider-openstack/v1.34.1/manifests/cinder-csi-plugin/cinder-csi-controllerplugin-rbac.yaml'}
  - {folder: /var/lib/slipway/addons, name: cinder-csi-driver-2.yaml, sha256: 0673c637b15a87af9e034d6ed46118063316007d7fe8500d5d6f5c69ec58a4dd, url: 'https://raw.githubusercontent.com/kubernetes/cloud-provider-openstack/v1.34.1/manifests/cinder-csi-plugin/cinder-csi-controllerplugin.yaml'}
  - {folder: /var/lib/slipway/addons, name: cinder-csi-driver-3.yaml, sha256: 15b930e8285fa01fd5684a36095af3f303561ba2e09abd183c4b3f517c95a3f2, url: 'https://raw.githubusercontent.com/kubernetes/cloud-provider-openstack/v1.34.1/manifests/cinder-csi-plugin/cinder-csi-nodeplugin-rbac.yaml'}
  - {folder: /var/lib/slipway/addons, name: cinder-csi-driver-4.yaml, sha256: b102d5615b902a388a436f69733ff9a76b4470a632cbac0fd4da94d3274ad31f, url: 'https://raw.githubusercontent.com/kubernetes/cloud-provider-openstack/v1.34.1/manifests/cinder-csi-plugin/cinder-csi-nodeplugin.yaml'}
  - {folder: /var/lib/slipway/addons, name: cinder-csi-driver-5.yaml, sha256: 3c5caed1cf82eb25b838d85ce7c126fc3a7b67c481ecd2a5b082bed368398397, url: 'https://raw.githubusercontent.com/kubernetes/cloud-provider-openstack/v1.34.1/manifests/cinder-csi-plugin/csi-cinder-driver.yaml'}
  AutomaticUpdates: null
  CAs: {apiserver-aggregator-ca: (certificates), etcd-clients-ca: (certificates), etcd-peers-ca-main: (certificates), kubernetes-ca: (certificates), service-account: (certificates)}
  ClusterName: golden.example.com
  Containerd:
    additions: []
    config_version: 2
    flags: {address: /run/containerd/containerd.sock}
    mirrors: {}
    override: ''
    runs_hooks: false
    sandbox_image: registry.k8s.io/pause:3.10.1
    selinux: false
  ControlPlane:
    addons:
    - cloud_config:
        reader: {kind: DaemonSet, name: openstack-cloud-controller-manager}
        sections:
          LoadBalancer:
            create-monitor: true
            floating-network-id:
              slipway/joined-text: ['${external_network.id}']
            manage-security-groups: true
          Networking: {}
      files:
      - {name: openstack-cloud-controller-manager-1.yaml, sha256: 7079e3546712fb05c9e3ce29e2663f92dfa1a33f1c6f2f73327fe0f25c2e4ab3}
      - {name: openstack-cloud-controller-manager-2.yaml, sha256: 307401cce798d4300d1fd78b4060c3287dae87d498d0201161049f8bdb5c38be}
      - {name: openstack-cloud-controller-manager-3.yaml, sha256: b636874e5c31a0e842cb9b33c1b0cc55367763bb7fe76d41b571ed5db734fa11}
      images: {registry.k8s.io/provider-os/openstack-cloud-controller-manager: 'registry.k8s.io/provider-os/openstack-cloud-controller-manager:v1.34.1'}
      kubernetes_minor: 0
      name: openstack-cloud-controller-manager
      namespace: kube-system
      objects: []
      patches:
      - change:
          spec:
            template:
              spec:
                containers:
                - env:
                  - {name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1, valueFrom: null}
                  - {name: KUBERNETES_SERVICE_PORT, value: '443', valueFrom: null}
                  name: openstack-cloud-controller-manager
                dnsPolicy: Default
                hostNetwork: true
                nodeSelector: {node-role.kubernetes.io/control-plane: ''}
        kind: DaemonSet
        name: openstack-cloud-controller-manager
      - change:
          spec:
            template:
              spec:
                containers:
                - args: [/bin/openstack-cloud-controller-manager, --cloud-provider=openstack, --cloud-config=/etc/config/cloud.conf, --cluster-name=golden.example.com,
                    --v=2, --bind-address=127.0.0.1, --use-service-account-credentials=false, --configure-cloud-routes=false, --node-status-update-frequency=1h]
                  name: openstack-cloud-controller-manager
                  resources: {}
                priorityClassName: system-cluster-critical
                tolerations:
                - {operator: Exists}
                volumes:
                - name: cloud-config-volume
                  secret: {secretName: openstack-cloud-controller-manager-config}
        kind: DaemonSet
        name: openstack-cloud-controller-manager
      - change:
          spec:
            template:
              spec:
                containers:
                - env:
                  - {name: SSL_CERT_DIR, value: /etc/ssl/host-certs, valueFrom: null}
                  name: openstack-cloud-controller-manager
                  volumeMounts:
                  - {mountPath: /etc/ssl/host-certs, name: ca-certs}
        kind: DaemonSet
        name: openstack-cloud-controller-manager
      pinned: true
      texts: []
      values: null
      version: 1.34.1
    - cloud_config:
        reader: {kind: Deployment, name: csi-cinder-controllerplugin}
        sections:
          BlockStorage: {}
      files:
      - {name: cinder-csi-driver-1.yaml, sha256: d5860423b4484c0015291ef2ad64b4455293a3b3b046cf9a44a876985f767ee5}
      - {name: cinder-csi-driver-2.yaml, sha256: 0673c637b15a87af9e034d6ed46118063316007d7fe8500d5d6f5c69ec58a4dd}
      - {name: cinder-csi-driver-3.yaml, sha256: 15b930e8285fa01fd5684a36095af3f303561ba2e09abd183c4b3f517c95a3f2}
      - {name: cinder-csi-driver-4.yaml, sha256: b102d5615b902a388a436f69733ff9a76b4470a632cbac0fd4da94d3274ad31f}
      - {name: cinder-csi-driver-5.yaml, sha256: 3c5caed1cf82eb25b838d85ce7c126fc3a7b67c481ecd2a5b082bed368398397}
      images: {registry.k8s.io/provider-os/cinder-csi-plugin: 'registry.k8s.io/provider-os/cinder-csi-plugin:v1.34.1', registry.k8s.io/sig-storage/csi-attacher: 'registry.k8s.io/sig-storage/csi-attacher:v4.10.0',
        registry.k8s.io/sig-storage/csi-node-driver-registrar: 'registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.15.0', registry.k8s.io/sig-storage/csi-provisioner: 'registry.k8s.io/sig-storage/csi-provisioner:v5.3.0',
        registry.k8s.io/sig-storage/csi-resizer: 'registry.k8s.io/sig-storage/csi-resizer:v1.14.0', registry.k8s.io/sig-storage/csi-snapshotter: 'registry.k8s.io/sig-storage/csi-snapshotter:v8.3.0',
        registry.k8s.io/sig-storage/livenessprobe: 'registry.k8s.io/sig-storage/livenessprobe:v2.17.0'}
      kubernetes_minor: 0
      name: cinder-csi-driver
      namespace: kube-system
      objects:
      - apiVersion: v1
        data: {cloud.conf: '[BlockStorage]

            '}
        kind: ConfigMap
        metadata: {name: csi-cinder-nodeplugin, namespace: kube-system}
      - allowVolumeExpansion: true
        apiVersion: storage.k8s.io/v1
        kind: StorageClass
        metadata:
          annotations: {storageclass.kubernetes.io/is-default-class: 'true'}
          name: default
        provisioner: cinder.csi.openstack.org
        volumeBindingMode: WaitForFirstConsumer
      patches:
      - change:
          spec: {replicas: 1}
        kind: Deployment
        name: csi-cinder-controllerplugin
      - change:
          spec:
            template:
              spec:
                containers:
                - args: [/bin/cinder-csi-plugin, --endpoint=$(CSI_ENDPOINT), --cloud-config=/etc/config/cloud.conf, --cluster=golden.example.com, --with-topology=true,
                    --pvc-annotations]
                  name: cinder-csi-plugin
                dnsPolicy: Default
                nodeSelector: {node-role.kubernetes.io/control-plane: ''}
                priorityClassName: system-cluster-critical
                tolerations:
                - {key: node-role.kubernetes.io/control-plane, operator: Exists}
                - {key: CriticalAddonsOnly, operator: Exists}
                volumes:
                - name: secret-cinderplugin
                  secret: {secretName: cinder-csi-driver-config}
        kind: Deployment
        name: csi-cinder-controllerplugin
      - change:
          spec:
            template:
              metadata:
                annotations: {slipway/cloud-config: '[BlockStorage]

                    '}
              spec:
                containers:
                - args: [/bin/cinder-csi-plugin, --endpoint=$(CSI_ENDPOINT), --cloud-config=/etc/config/cloud.conf, --cluster=golden.example.com, --with-topology=true,
                    --provide-controller-service=false]
                  name: cinder-csi-plugin
                priorityClassName: system-node-critical
                volumes:
                - configMap: {name: csi-cinder-nodeplugin}
                  name: secret-cinderplugin
                  secret: null
        kind: DaemonSet
        name: csi-cinder-nodeplugin
      pinned: true
      texts: []
      values: null
      version: 1.34.1
    controller:
      certificate_names: [kops-controller.internal.golden.example.com, '${private_address.control-plane-a}']
      network_id: ${network.id}
      node_prefix: 24
      port: 3988
      project_id: ${project.id}
      require_proof: false
      router_id: ${router.id}
      user: system:slipway-controller
    controller_manager:
      flags: {allocate-node-cidrs: 'true', bind-address: 127.0.0.1, cluster-cidr: 100.96.0.0/11, cluster-name: golden.example.com, configure-cloud-routes: 'false',
        kube-api-burst: '100', kube-api-qps: '50', profiling: 'false', service-cluster-ip-range: 100.64.0.0/13, use-service-account-credentials: 'true'}
    etcd:
    - backups: {daily: 7776000, folder: backups/etcd/main, hourly: 604800, interval: 900}
      client_port: 4001
      device: ''
      flags: {initial-cluster-token: main.golden.example.com}
      member: a
      members: {a: '${private_address.control-plane-a}'}
      name: main
      peer_port: 2380
      volume: ${volume.a.etcd-main.golden.example.com}
    objects:
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: 'slipway:kubelet-api'}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:kubelet-api-admin'}
      subjects:
      - {apiGroup: rbac.authorization.k8s.io, kind: User, name: kubelet-api}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: 'slipway:controller'}
      rules:
      - apiGroups: ['']
        resources: [nodes]
        verbs: [get, list, watch, patch, delete]
      - apiGroups: ['']
        resources: [nodes/status]
        verbs: [patch]
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: 'slipway:controller'}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'slipway:controller'}
      subjects:
      - {apiGroup: rbac.authorization.k8s.io, kind: User, name: 'system:slipway-controller'}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: 'slipway:dns', namespace: kube-system}
      rules:
      - apiGroups: [apps]
        resourceNames: [coredns]
        resources: [deployments]
        verbs: [get, patch]
      - apiGroups: ['']
        resources: [pods]
        verbs: [list]
      - apiGroups: ['']
        resources: [pods/eviction]
        verbs: [create]
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: 'slipway:dns', namespace: kube-system}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: 'slipway:dns'}
      subjects:
      - {apiGroup: rbac.authorization.k8s.io, kind: User, name: 'system:slipway-controller'}
    - apiVersion: v1
      kind: Namespace
      metadata: {name: slipway-servers}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: 'slipway:controller', namespace: slipway-servers}
      rules:
      - apiGroups: [coordination.k8s.io]
        resources: [leases]
        verbs: [create, delete, get, list]
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: 'slipway:controller', namespace: slipway-servers}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: 'slipway:controller'}
      subjects:
      - {apiGroup: rbac.authorization.k8s.io, kind: User, name: 'system:slipway-controller'}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: 'system:coredns'}
      rules:
      - apiGroups: ['']
        resources: [endpoints, services, pods, namespaces]
        verbs: [get, list, watch]
      - apiGroups: [discovery.k8s.io]
        resources: [endpointslices]
        verbs: [get, list, watch]
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: 'system:coredns'}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:coredns'}
      subjects:
      - {kind: ServiceAccount, name: coredns, namespace: kube-system}
    - apiVersion: v1
      kind: ServiceAccount
      metadata:
        labels: {k8s-app: kube-dns}
        name: coredns
        namespace: kube-system
    - apiVersion: v1
      data: {Corefile: ".:53 {\n    errors\n    forward . /etc/resolv.conf\n    cache 30\n    health :8080 {\n        lameduck 5s\n    }\n    ready :8181\n    kubernetes\
          \ cluster.local in-addr.arpa ip6.arpa {\n        pods insecure\n        fallthrough in-addr.arpa ip6.arpa\n    }\n    prometheus :9153\n    loop\n    reload\n\
          \    loadbalance\n}\napi.internal.golden.example.com:53 {\n    hosts {\n        100.64.0.1 api.internal.golden.example.com\n    }\n}\n"}
      kind: ConfigMap
      metadata:
        labels: {k8s-app: kube-dns}
        name: coredns
        namespace: kube-system
    - apiVersion: v1
      kind: Service
      metadata:
        labels: {k8s-app: kube-dns}
        name: kube-dns
        namespace: kube-system
      spec:
        clusterIP: 100.64.0.10
        ports:
        - {name: dns, port: 53, protocol: UDP}
        - {name: dns-tcp, port: 53, protocol: TCP}
        - {name: metrics, port: 9153, protocol: TCP}
        selector: {k8s-app: kube-dns}
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        annotations: {slipway/grows-with-cluster: 'true'}
        labels: {k8s-app: kube-dns}
        name: coredns
        namespace: kube-system
      spec:
        replicas: 2
        selector:
          matchLabels: {k8s-app: kube-dns}
        template:
          metadata:
            annotations: {}
            labels: {k8s-app: kube-dns}
          spec:
            affinity:
              podAntiAffinity:
                preferredDuringSchedulingIgnoredDuringExecution:
                - podAffinityTerm:
                    labelSelector:
                      matchLabels: {k8s-app: kube-dns}
                    topologyKey: kubernetes.io/hostname
                  weight: 100
            containers:
            - args: [-conf, /etc/coredns/Corefile]
              image: registry.k8s.io/coredns/coredns:v1.14.7
              livenessProbe:
                httpGet: {path: /health, port: 8080}
                initialDelaySeconds: 60
              name: coredns
              ports:
              - {containerPort: 53, name: dns, protocol: UDP}
              - {containerPort: 53, name: dns-tcp, protocol: TCP}
              - {containerPort: 9153, name: metrics, protocol: TCP}
              readinessProbe:
                failureThreshold: 6
                httpGet: {path: /ready, port: 8181}
                periodSeconds: 1
              resources:
                limits: {memory: 170Mi}
                requests: {cpu: 100m, memory: 70Mi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  add: [NET_BIND_SERVICE]
                  drop: [ALL]
                readOnlyRootFilesystem: true
              volumeMounts:
              - {mountPath: /etc/coredns, name: config, readOnly: true}
            dnsPolicy: Default
            priorityClassName: system-cluster-critical
            securityContext:
              runAsNonRoot: true
              runAsUser: 65532
              sysctls:
              - {name: net.ipv4.ip_unprivileged_port_start, value: '53'}
            serviceAccountName: coredns
            tolerations:
            - {key: CriticalAddonsOnly, operator: Exists}
            topologySpreadConstraints:
            - labelSelector:
                matchLabels: {k8s-app: kube-dns}
              maxSkew: 1
              topologyKey: topology.kubernetes.io/zone
              whenUnsatisfiable: ScheduleAnyway
            - labelSelector:
                matchLabels: {k8s-app: kube-dns}
              maxSkew: 1
              topologyKey: kubernetes.io/hostname
              whenUnsatisfiable: ScheduleAnyway
            volumes:
            - configMap: {name: coredns}
              name: config
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata:
        labels: {k8s-app: kube-dns}
        name: coredns
        namespace: kube-system
      spec:
        maxUnavailable: 1
        selector:
          matchLabels: {k8s-app: kube-dns}
    scheduler:
      flags: {bind-address: 127.0.0.1, profiling: 'false'}
  DNSDomain: cluster.local
  DisabledUnits: []
  Egress: {}
  Files: []
  HealthChecks: {kops-controller: 'https://127.0.0.1:3988', kube-controller-manager: 'https://127.0.0.1:10257', kube-proxy: 'http://127.0.0.1:10256', kube-scheduler: 'https://127.0.0.1:10259',
    kubelet: 'http://127.0.0.1:10248'}
  Hooks: []
  KeypairIDs: {apiserver-aggregator-ca: '1', etcd-clients-ca: '1', etcd-peers-ca-main: '1', kubernetes-ca: '1', service-account: '1'}
  KubeAPIServer:
    certificate_names: [kubernetes, kubernetes.default, kubernetes.default.svc, kubernetes.default.svc.cluster.local, 100.64.0.1, 127.0.0.1, api.golden.example.com,
      '${load_balancer.api}', api.internal.golden.example.com, '${private_address.control-plane-a}']
    config_files:
      authentication-config:
        anonymous:
          conditions:
          - {path: /healthz}
          - {path: /livez}
          - {path: /readyz}
          enabled: true
        apiVersion: apiserver.config.k8s.io/v1
        kind: AuthenticationConfiguration
    environment: {}
    etcd_addresses: [127.0.0.1]
    etcd_ports: {main: 4001}
    flags:
      allow-privileged: 'true'
      api-audiences: kubernetes.svc.default
      authorization-mode: Node,RBAC
      enable-admission-plugins: NodeRestriction
      enable-aggregator-routing: 'true'
      kubelet-preferred-address-types: InternalIP
      profiling: 'false'
      requestheader-extra-headers-prefix: X-Remote-Extra-
      requestheader-group-headers: X-Remote-Group
      requestheader-username-headers: X-Remote-User
      secure-port: '443'
      service-account-issuer: ['https://api.internal.golden.example.com']
      service-account-jwks-uri: https://api.internal.golden.example.com/openid/v1/jwks
      service-cluster-ip-range: 100.64.0.0/13
      service-node-port-range: 30000-32767
      shutdown-delay-duration: 5s
      shutdown-send-retry-after: 'true'
    kubelet_user: kubelet-api
  KubeProxy:
    flags: {cluster-cidr: 100.96.0.0/11, conntrack-max-per-core: '131072', proxy-mode: iptables}
  Kubelet:
    config:
      apiVersion: kubelet.config.k8s.io/v1beta1
      authentication:
        anonymous: {enabled: false}
        webhook: {enabled: true}
        x509: {clientCAFile: /srv/kubernetes/ca.crt}
      authorization: {mode: Webhook}
      clusterDNS: [100.64.0.10]
      clusterDomain: cluster.local
      evictionHard: {imagefs.available: 10%, imagefs.inodesFree: 5%, memory.available: 100Mi, nodefs.available: 10%, nodefs.inodesFree: 5%}
      kind: KubeletConfiguration
      port: 10250
      protectKernelDefaults: true
      registerWithTaints:
      - {effect: NoSchedule, key: node-role.kubernetes.io/control-plane, value: ''}
      runtimeRequestTimeout: 15m
      shutdownGracePeriod: 30s
      shutdownGracePeriodCriticalPods: 10s
      staticPodPath: /etc/kubernetes/manifests
    flags: {cloud-provider: external, container-runtime-endpoint: 'unix:///run/containerd/containerd.sock'}
  KubernetesVersion: 1.34.3
  Mounts: []
  Network:
    forwarded_ports: []
    ipv6_only: false
    kubenet: true
    node_ports: 30000-32767
    not_masqueraded: [100.64.0.0/10, 100.96.0.0/11]
    pod_cidr: 100.96.0.0/11
    pods_in_vpc: false
  NodeCertificates: [kubelet, kubelet-server, kube-proxy]
  Packages: []
  Sysctls: []
  WarmPool: null
nodes:
  APIServer: https://api.internal.golden.example.com
  Assets:
  - {folder: /usr/local/bin, name: kubelet, sha256: (published), url: 'https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubelet'}
  - {folder: /usr/local/bin, name: kube-proxy, sha256: (published), url: 'https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kube-proxy'}
  - folder: /usr/local/bin
    members: [containerd, containerd-shim-runc-v2, ctr]
    name: containerd
    sha256: (published)
    url: https://github.com/containerd/containerd/releases/download/v2.3.9/containerd-2.3.9-linux-amd64.tar.gz
  - {folder: /usr/local/bin, name: runc, sha256: (published), url: 'https://github.com/opencontainers/runc/releases/download/v1.5.4/runc.amd64'}
  - folder: /opt/cni/bin
    members: [ptp, host-local, portmap, loopback]
    name: cni-plugins
    sha256: (published)
    url: https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-amd64-v1.9.1.tgz
  AutomaticUpdates: null
  CAs: {kubernetes-ca: (certificates)}
  ClusterName: golden.example.com
  Containerd: (as control-plane-a)
  DNSDomain: cluster.local
  DisabledUnits: []
  Egress: {}
  Files: []
  HealthChecks: {kube-proxy: 'http://127.0.0.1:10256', kubelet: 'http://127.0.0.1:10248'}
  Hooks: []
  KeypairIDs: {kubernetes-ca: '1'}
  KubeProxy: (as control-plane-a)
  Kubelet:
    config:
      apiVersion: kubelet.config.k8s.io/v1beta1
      authentication:
        anonymous: {enabled: false}
        webhook: {enabled: true}
        x509: {clientCAFile: /srv/kubernetes/ca.crt}
      authorization: {mode: Webhook}
      clusterDNS: [100.64.0.10]
      clusterDomain: cluster.local
      evictionHard: {imagefs.available: 10%, imagefs.inodesFree: 5%, memory.available: 100Mi, nodefs.available: 10%, nodefs.inodesFree: 5%}
      kind: KubeletConfiguration
      port: 10250
      protectKernelDefaults: true
      registerWithTaints: []
      runtimeRequestTimeout: 15m
      shutdownGracePeriod: 30s
      shutdownGracePeriodCriticalPods: 10s
      staticPodPath: /etc/kubernetes/manifests
    flags: {cloud-provider: external, container-runtime-endpoint: 'unix:///run/containerd/containerd.sock'}
  KubernetesVersion: 1.34.3
  Mounts: []
  Network: (as control-plane-a)
  NodeCertificates: (as control-plane-a)
  Packages: []
  Sysctls: []
  WarmPool: null
