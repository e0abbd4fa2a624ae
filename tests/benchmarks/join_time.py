"""From the start of nodeup, or of `kubeadm join`, to Node Ready. They take turns on one lab host, binaries in place."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import kubeconfig_entries
from slipway_lab.assets import conda

from support.lab import REPOSITORY, Lab, running_lab

ROUNDS = 5
VERSION, API = "1.34.3", "api.internal.demo.example.com:443"
TOKEN = "abcdef.0123456789abcdef"

# Back to a machine that has its programs and has never joined.
RESET = """
systemctl stop slipway-nodeup kubelet kube-proxy containerd slipway-packet-rules 2>/dev/null || true
rm -rf /srv/kubernetes/kube* /var/lib/slipway/done /etc/cni/net.d/*
cd /etc/systemd/system
for unit in kubelet kube-proxy containerd slipway-packet-rules; do rm -f $unit.* */$unit.*; done
rm -rf /etc/kubernetes /var/lib/kubelet/pki /var/lib/kubelet/*.yaml /var/lib/kubelet/kubeconfig
systemctl daemon-reload
"""
# kubeadm leaves the kubelet's unit and the container runtime to its user, so they are ready before its clock starts.
KUBEADM_READY = """
cat >/etc/systemd/system/kubelet.service <<'END'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
  --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
END
printf '[Service]\\nType=notify\\nDelegate=yes\\nExecStart=/usr/local/bin/containerd\\n' >containerd.service
systemctl daemon-reload
systemctl start containerd
"""
KUBEADM_JOIN = (
    f"kubeadm join --discovery-file /root/discovery --tls-bootstrap-token {TOKEN} --ignore-preflight-errors=all"
)


def upload(lab: Lab, instance: str, path: str, content: bytes) -> None:
    line = [sys.executable, REPOSITORY / "extensions/lab/lab.py", "exec", f"--dir={lab.home}", instance]
    subprocess.run([*line, "sh", "-c", f"cat >{path} && chmod +x {path}"], input=content, check=True)


def prepare_for_kubeadm(lab: Lab, member: str, worker: str) -> None:
    with conda.unpacked(VERSION, "kubernetes-node") as packages:
        for instance in (member, worker):
            upload(lab, instance, "/usr/local/bin/kubeadm", (packages / "kubernetes-node/bin/kubeadm").read_bytes())
    kubelet = json.loads(lab.sh(worker, "cat /var/lib/kubelet/kubelet.conf"))
    shared = ("apiVersion", "kind", "featureGates", "cgroupsPerQOS", "cgroupDriver", "failSwapOn", "evictionHard")
    kubeadm = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
    documents = [
        {
            **kubeadm,
            "kind": "InitConfiguration",
            "bootstrapTokens": [{"token": TOKEN}],
            "nodeRegistration": {"name": member},
        },
        {**kubeadm, "kind": "ClusterConfiguration", "kubernetesVersion": VERSION, "controlPlaneEndpoint": API},
        {**{key: kubelet[key] for key in shared}, "enforceNodeAllocatable": ["none"]},
    ]
    upload(lab, member, "/root/kubeadm.yaml", "\n---\n".join(map(json.dumps, documents)).encode())
    lab.sh(member, "kubectl --kubeconfig /var/lib/kubectl/kubeconfig config view --flatten >/root/admin.conf")
    for phase in ("upload-config all", "bootstrap-token"):
        lab.sh(member, f"kubeadm init phase {phase} --config /root/kubeadm.yaml --kubeconfig /root/admin.conf")
    cluster = {"server": f"https://{API}", "certificate-authority": "/srv/kubernetes/ca.crt"}
    discovery = kubeconfig_entries("lab", cluster, {"token": TOKEN})
    upload(lab, worker, "/root/discovery", json.dumps(discovery).encode())


def seconds_to_ready(lab: Lab, worker: str, preparation: str, command: str) -> float:
    lab.sh(worker, RESET + preparation)
    lab.kubectl("delete", "node", worker, "--ignore-not-found")
    watch = f'. "{lab.home}/env" && exec timeout 60 kubectl get nodes --watch --no-headers'
    with subprocess.Popen(["sh", "-c", watch], stdout=subprocess.PIPE, text=True) as nodes:
        try:
            nodes.stdout.readline()
            started = float(lab.sh(worker, f"date +%s.%N; systemd-run --quiet --collect {command}"))
            for line in nodes.stdout:
                if line.split()[:2] == [worker, "Ready"]:
                    return time.time() - started
        finally:
            nodes.terminate()
    raise SystemExit(f"No Ready node after `{command}`:\n{lab.sh(worker, 'journalctl --lines=30')}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
        lab.site(slipway_set={"spec.kubeAPIServer.enableBootstrapTokenAuth": True})
        (member,), worker = lab.instances("control-plane-a"), lab.instances("nodes")[0]
        lab.kubectl("scale", "deployment/coredns", "--namespace=kube-system", "--replicas=0")
        prepare_for_kubeadm(lab, member, worker)
        contenders = {
            "nodeup": ("", "systemctl start slipway-nodeup"),
            "kubeadm join": (KUBEADM_READY, f"{KUBEADM_JOIN} --node-name {worker}"),
        }
        rounds = [[seconds_to_ready(lab, worker, *how) for how in contenders.values()] for _ in range(ROUNDS)]
    print(f"Start to Node Ready, binaries cached: median (range) of {ROUNDS}; target: no slower, and under 15 s")
    for name, times in zip(contenders, zip(*rounds, strict=True), strict=True):
        print(f"  {name:14}{statistics.median(times):5.1f} s ({min(times):.1f}-{max(times):.1f})")


if __name__ == "__main__":
    main()
