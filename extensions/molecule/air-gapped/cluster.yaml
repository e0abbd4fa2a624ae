# examples/no-internet.yaml with a private registry, and scripts that cripple the image before nodeup starts.
---
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: island.k8s.local
spec:
  cloudProvider: aws
  configBase: s3://island-state/island.k8s.local
  kubernetesVersion: https://files.example.com/k8s/release/v1.34.3
  assets:
    fileRepository: https://files.example.com/k8s
    containerProxy: private.example.com
  authorization: {rbac: {}}
  api:
    loadBalancer: {class: Classic, type: Internal}
  kubernetesApiAccess: [10.0.0.0/8]
  sshAccess: [10.0.0.0/8]
  networkID: vpc-0aaaabbbbccccdddd
  networkCIDR: 10.40.0.0/22
  networking: {kubenet: {}}
  subnets:
    - {name: inner, type: Private, zone: eu-west-1b, id: subnet-0aaaabbbbccccdddd, cidr: 10.40.0.0/24, egress: External}
    - {name: front, type: Utility, zone: eu-west-1b, id: subnet-0aaaabbbbccccdddd, cidr: 10.40.0.0/24, egress: External}
  topology:
    dns: {type: Private}
  etcdClusters:
    - name: main
      etcdMembers: [{name: b, instanceGroup: control-plane-b}]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane-b
  labels: {kops.k8s.io/cluster: island.k8s.local}
spec:
  role: ControlPlane
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [inner]
  additionalUserData:
    - name: 00-image.sh
      type: text/x-shellscript
      content: |
        #!/bin/sh
        set -e
        rm /usr/bin/python3*
        printf '#!/bin/sh\n[ "$1" = --version ] && exec echo systemd 245\n' >/usr/local/sbin/systemctl
        echo 'exec /bin/systemctl "$@"' >>/usr/local/sbin/systemctl
        chmod +x /usr/local/sbin/systemctl
  hooks:
    - name: mark
      execContainer:
        image: busybox:1.36
        command: [touch, /rootfs/run/marked]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
  labels: {kops.k8s.io/cluster: island.k8s.local}
spec:
  role: Node
  image: ubuntu/ubuntu-noble-24.04-amd64-server
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  subnets: [inner]
  additionalUserData:
    - name: 00-image.sh
      type: text/x-shellscript
      content: |
        #!/bin/sh
        set -e
        rm /usr/bin/python3*
        rm -r /etc/apt /usr/bin/apt* /usr/bin/dpkg*
        mount --bind -o ro /usr /usr
