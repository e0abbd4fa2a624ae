"""A Deployment with a pod on each worker, behind a Service."""

import json

from support.lab import Lab, eventually

WEB = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
      containers:
        - name: web
          image: busybox
          command: [sh, -c, 'mkdir /www; hostname >/www/index.html; echo serving; exec httpd -f -p 8080 -h /www']
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
"""


def assert_pods_reach_each_other(lab: Lab) -> None:
    lab.kubectl("apply", "--filename=-", text=WEB)
    lab.kubectl("rollout", "status", "deployment/web", "--timeout=120s", "--request-timeout=0")
    pods = json.loads(lab.kubectl("get", "pods", "--selector=app=web", "--output=json"))["items"]
    names = {pod["metadata"]["name"] for pod in pods}
    assert {pod["spec"]["nodeName"] for pod in pods} == set(lab.instances("nodes"))
    calls = "for i in $(seq 16); do timeout 2 wget -qO- http://web.default.svc.cluster.local; done; true"
    for name in names:
        assert lab.kubectl("logs", name) == "serving"
        eventually(lambda name=name: set(lab.kubectl("exec", name, "--", "sh", "-c", calls).split()) == names, 60)
