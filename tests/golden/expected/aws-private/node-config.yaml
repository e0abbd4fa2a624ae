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
  - folder: /usr/local/bin
    members: [helm]
    name: helm
    sha256: (published)
    url: https://get.helm.sh/helm-v3.22.2-linux-amd64.tar.gz
  - {folder: /var/lib/slipway/addons, name: aws-cloud-controller-manager.tgz, sha256: 3da2227e83bce236b8278903fb87ad0bc33c5d4da8e5dd521b974ec0c740886f, url: 'https://github.com/kubernetes/cloud-provider-aws/releases/download/helm-chart-aws-cloud-controller-manager-0.0.11/aws-cloud-controller-manager-0.0.11.tgz'}
  - {folder: /var/lib/slipway/addons, name: aws-ebs-csi-driver.tgz, sha256: fa477425fb961a9755dfda49a4564ee4d51381f65d199e5f98b301156b6362bc, url: 'https://github.com/kubernetes-sigs/aws-ebs-csi-driver/releases/download/helm-chart-aws-ebs-csi-driver-2.63.1/aws-ebs-csi-driver-2.63.1.tgz'}
  - {folder: /var/lib/slipway/addons, name: aws-node-termination-handler.tgz, sha256: 1ecfd0f542aaf2cf93c31fad72e09ff006c32119653a4ddf8ce4b5f2464f286b, url: 'https://aws.github.io/eks-charts/aws-node-termination-handler-0.21.0.tgz'}
  AutomaticUpdates: null
  CAs: {apiserver-aggregator-ca: (certificates), etcd-clients-ca: (certificates), etcd-peers-ca-events: (certificates), etcd-peers-ca-main: (certificates), kubernetes-ca: (certificates),
    service-account: (certificates)}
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
    - files:
      - {name: aws-cloud-controller-manager.tgz, sha256: 3da2227e83bce236b8278903fb87ad0bc33c5d4da8e5dd521b974ec0c740886f}
      images: {registry.k8s.io/provider-aws/cloud-controller-manager: 'registry.k8s.io/provider-aws/cloud-controller-manager:v1.34.3'}
      kubernetes_minor: 34
      name: aws-cloud-controller-manager
      namespace: kube-system
      objects:
      - apiVersion: v1
        data: {cloud.conf: '[Global]

            KubernetesClusterID = golden.example.com

            '}
        kind: ConfigMap
        metadata: {name: aws-cloud-controller-manager, namespace: kube-system}
      patches:
      - change:
          spec:
            template:
              spec:
                containers:
                - env:
                  - {name: AWS_REGION, value: eu-west-1, valueFrom: null}
                  - {name: AWS_STS_REGIONAL_ENDPOINTS, value: regional, valueFrom: null}
                  name: aws-cloud-controller-manager
        kind: DaemonSet
        name: aws-cloud-controller-manager
      - change:
          spec:
            template:
              spec:
                containers:
                - env:
                  - {name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1, valueFrom: null}
                  - {name: KUBERNETES_SERVICE_PORT, value: '443', valueFrom: null}
                  name: aws-cloud-controller-manager
                dnsPolicy: Default
                hostNetwork: true
                nodeSelector: {node-role.kubernetes.io/control-plane: ''}
        kind: DaemonSet
        name: aws-cloud-controller-manager
      pinned: true
      texts: []
      values:
        args: [--cloud-provider=aws, --cloud-config=/etc/cloud-provider/cloud.conf, --cluster-name=golden.example.com, --v=2, --configure-cloud-routes=false]
        extraVolumeMounts:
        - {mountPath: /etc/cloud-provider, name: config, readOnly: true}
        extraVolumes:
        - configMap: {name: aws-cloud-controller-manager}
          name: config
        hostNetworking: true
        podAnnotations: {slipway/cloud-config: '[Global]

            KubernetesClusterID = golden.example.com

            '}
        resources:
          requests: {cpu: 200m}
        serviceAccountName: aws-cloud-controller-manager
        tolerations:
        - {operator: Exists}
      version: 1.34.3
    - files:
      - {name: aws-ebs-csi-driver.tgz, sha256: fa477425fb961a9755dfda49a4564ee4d51381f65d199e5f98b301156b6362bc}
      images: {public.ecr.aws/csi-components/csi-attacher: 'public.ecr.aws/csi-components/csi-attacher:v4.12.0-eksbuild.4', public.ecr.aws/csi-components/csi-node-driver-registrar: 'public.ecr.aws/csi-components/csi-node-driver-registrar:v2.17.0-eksbuild.4',
        public.ecr.aws/csi-components/csi-provisioner: 'public.ecr.aws/csi-components/csi-provisioner:v6.3.0-eksbuild.3', public.ecr.aws/csi-components/csi-resizer: 'public.ecr.aws/csi-components/csi-resizer:v2.2.1-eksbuild.2',
        public.ecr.aws/csi-components/livenessprobe: 'public.ecr.aws/csi-components/livenessprobe:v2.19.0-eksbuild.4', public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver: 'public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.63.1'}
      kubernetes_minor: 34
      name: aws-ebs-csi-driver
      namespace: kube-system
      objects: []
      patches:
      - change:
          spec:
            template:
              spec:
                containers:
                - env:
                  - {name: AWS_REGION, value: eu-west-1, valueFrom: null}
                  - {name: AWS_STS_REGIONAL_ENDPOINTS, value: regional, valueFrom: null}
                  name: ebs-plugin
        kind: Deployment
        name: ebs-csi-controller
      - change:
          spec:
            template:
              spec:
                containers:
                - env:
                  - {name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1, valueFrom: null}
                  - {name: KUBERNETES_SERVICE_PORT, value: '443', valueFrom: null}
                  name: ebs-plugin
                dnsPolicy: Default
                hostNetwork: true
                nodeSelector: {node-role.kubernetes.io/control-plane: ''}
                tolerations:
                - {key: node-role.kubernetes.io/control-plane, operator: Exists}
                - {key: CriticalAddonsOnly, operator: Exists}
        kind: Deployment
        name: ebs-csi-controller
      - change:
          spec:
            strategy:
              rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
              type: RollingUpdate
        kind: Deployment
        name: ebs-csi-controller
      pinned: true
      texts: []
      values:
        controller:
          extraVolumeTags: {KubernetesCluster: golden.example.com}
          k8sTagClusterId: golden.example.com
          podAnnotations: {}
          region: eu-west-1
          replicaCount: 1
        node:
          enableWindows: false
          podAnnotations: {}
        sidecars:
          snapshotter: {forceEnable: false}
        storageClasses:
        - allowVolumeExpansion: true
          annotations: {storageclass.kubernetes.io/is-default-class: 'true'}
          name: kops-csi-1-21
          parameters: {encrypted: 'true', type: gp3}
          volumeBindingMode: WaitForFirstConsumer
        volumeSnapshotClasses: []
      version: 1.63.1
    - files:
      - {name: aws-node-termination-handler.tgz, sha256: 1ecfd0f542aaf2cf93c31fad72e09ff006c32119653a4ddf8ce4b5f2464f286b}
      images: {public.ecr.aws/aws-ec2/aws-node-termination-handler: 'public.ecr.aws/aws-ec2/aws-node-termination-handler:v1.25.5'}
      kubernetes_minor: 34
      name: aws-node-termination-handler
      namespace: kube-system
      objects: []
      patches:
      - change:
          spec:
            template:
              spec:
                containers:
                - env:
                  - {name: AWS_REGION, value: eu-west-1, valueFrom: null}
                  - {name: AWS_STS_REGIONAL_ENDPOINTS, value: regional, valueFrom: null}
                  name: aws-node-termination-handler
        kind: Deployment
        name: aws-node-termination-handler
      - change:
          spec:
            template:
              spec:
                containers:
                - env:
                  - {name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1, valueFrom: null}
                  - {name: KUBERNETES_SERVICE_PORT, value: '443', valueFrom: null}
                  name: aws-node-termination-handler
                dnsPolicy: Default
                hostNetwork: true
                nodeSelector: {node-role.kubernetes.io/control-plane: ''}
                tolerations:
                - {key: node-role.kubernetes.io/control-plane, operator: Exists}
                - {key: CriticalAddonsOnly, operator: Exists}
        kind: Deployment
        name: aws-node-termination-handler
      - change:
          spec:
            strategy:
              rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
              type: RollingUpdate
        kind: Deployment
        name: aws-node-termination-handler
      pinned: true
      texts: []
      values:
        emitKubernetesEvents: true
        enableSqsTerminationDraining: true
        excludeFromLoadBalancers: true
        managedTag: kubernetes.io/cluster/golden.example.com
        probes:
          httpGet: {port: 9812}
        queueURL:
          slipway/joined-text: ['https://sqs.eu-west-1.amazonaws.com/', '${account.id}', /golden-example-com-nth]
        replicas: 1
        resources:
          requests: {cpu: 50m, memory: 64Mi}
        useProviderId: true
      version: 1.25.5
    controller:
      account: ${account.id}
      balancing_endpoint: https://elasticloadbalancing.eu-west-1.amazonaws.com
      certificate_names: [kops-controller.internal.golden.example.com, '${private_address.control-plane-a}']
      member_addresses: ['${private_address.control-plane-a}']
      node_prefix: 24
      partition: aws
      port: 3988
      route_tables: ['${route_table_of.a}', '${route_table_of.utility-a}']
      target_groups: []
      user: system:slipway-controller
    controller_manager:
      flags: {allocate-node-cidrs: 'true', bind-address: 127.0.0.1, cluster-cidr: 100.96.0.0/11, cluster-name: golden.example.com, configure-cloud-routes: 'false',
        kube-api-burst: '100', kube-api-qps: '50', profiling: 'false', service-cluster-ip-range: 100.64.0.0/13, use-service-account-credentials: 'true'}
    etcd:
    - backups: {daily: 7776000, folder: backups/etcd/main, hourly: 604800, interval: 900}
      client_port: 4001
      device: /dev/xvdu
      flags: {initial-cluster-token: main.golden.example.com}
      member: a
      members: {a: '${private_address.control-plane-a}'}
      name: main
      peer_port: 2380
      volume: ${volume.a.etcd-main.golden.example.com}
    - backups: {daily: 7776000, folder: backups/etcd/events, hourly: 604800, interval: 900}
      client_port: 4002
      device: /dev/xvdv
      flags: {initial-cluster-token: events.golden.example.com}
      member: a
      members: {a: '${private_address.control-plane-a}'}
      name: events
      peer_port: 2381
      volume: ${volume.a.etcd-events.golden.example.com}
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
          \    loadbalance\n}\n"}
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
  KeypairIDs: {apiserver-aggregator-ca: '1', etcd-clients-ca: '1', etcd-peers-ca-events: '1', etcd-peers-ca-main: '1', kubernetes-ca: '1', service-account: '1'}
  KubeAPIServer:
    certificate_names: [kubernetes, kubernetes.default, kubernetes.default.svc, kubernetes.default.svc.cluster.local, 100.64.0.1, 127.0.0.1, api.golden.example.com,
      api.internal.golden.example.com, '${private_address.control-plane-a}']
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
    etcd_ports: {events: 4002, main: 4001}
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
