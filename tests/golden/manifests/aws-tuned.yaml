# Tuned components, hooks, files, an API-server group and spot workers.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: golden.example.com}
spec:
  cloudProvider: aws
  configBase: s3://golden-state/golden.example.com
  kubernetesVersion: 1.34.3
  authorization:
    rbac: {}
  kubernetesApiAccess: [198.51.100.0/24]
  sshAccess: [198.51.100.0/24]
  networkCIDR: 10.20.0.0/16
  networking:
    kubenet: {}
  api:
    loadBalancer: {class: Network, type: Public}
  subnets:
  - {name: a, zone: eu-west-1a, type: Public, cidr: 10.20.16.0/20}
  clusterDNSDomain: tuned.local
  kubelet: {maxPods: 64, evictionHard: memory.available<200Mi}
  kubeAPIServer: {auditLogMaxAge: 7, auditLogPath: /var/log/audit.log}
  kubeControllerManager: {nodeCIDRMaskSize: 25}
  kubeProxy: {proxyMode: ipvs}
  sysctlParameters: [fs.inotify.max_user_watches=524288]
  fileAssets:
  - {name: motd, path: /etc/motd, content: 'Hello

      '}
  hooks:
  - {name: greet.service, manifest: 'Type=oneshot

      ExecStart=/bin/true

      '}
  metricsServer: {enabled: true}
  cloudLabels: {team: golden}
  etcdClusters:
  - name: main
    etcdMembers:
    - {name: a, instanceGroup: control-plane-a}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-a}
spec:
  role: ControlPlane
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: api}
spec:
  role: APIServer
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes}
spec:
  role: Node
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 2
  maxSize: 2
  subnets: [a]
  taints: ['dedicated=batch:NoSchedule']
  nodeLabels: {pool: spot}
  rootVolumeSize: 64
  mixedInstancesPolicy:
    instances: [t3.medium, t3a.medium]
    onDemandAboveBase: 0
