"""What smoke.yml needs of a cloud controller manager and of a volume driver, whose images the lab lacks."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from support.lab import Lab

OBJECTS = """
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: cloud-controller-manager, namespace: kube-system}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: host, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: on-the-host}
spec: {storageClassName: host, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/tmp}}
"""


@contextmanager
def balancers_and_volumes(lab: Lab) -> Iterator[None]:
    """Gives the first LoadBalancer Service its own cluster address."""
    done = threading.Event()

    def serve() -> None:
        while not done.wait(1):
            for service in json.loads(lab.kubectl("get", "services", "--all-namespaces", "--output=json"))["items"]:
                if service["spec"]["type"] == "LoadBalancer":
                    status = {"status": {"loadBalancer": {"ingress": [{"ip": service["spec"]["clusterIP"]}]}}}
                    place = (service["metadata"]["name"], f"--namespace={service['metadata']['namespace']}")
                    lab.kubectl("patch", "service", *place, "--subresource=status", f"--patch={json.dumps(status)}")
                    return

    lab.kubectl("apply", "--filename=-", text=OBJECTS)
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
