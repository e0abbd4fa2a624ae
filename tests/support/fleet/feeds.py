"""The ways in to the cluster's API and the cloud's, and the changes that each of them streams."""

import json
import tempfile
import threading
import time
from base64 import b64decode
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import Kube, Object, client_tls
from ansible_collections.slipway.cluster.plugins.module_utils.common.web import Server
from slipway_lab.backchannel import Backchannel

NODES, PODS = "/api/v1/nodes", "/api/v1/pods"
# Every write to the cloud ends a wait for its changes, so a burst of them is read in few looks.
CLOUD_PAUSE, PAUSE_FOR_EACH = 0.1, 0.0004


def cloud_of(home: Path) -> Backchannel:
    endpoint = json.loads((home / "settings.json").read_text())["slipway_aws"]["endpoint_url"]
    return Backchannel(urlsplit(endpoint).port)


def kube_of(home: Path, kind: type[Server] = Server) -> Kube:
    """Return a client with the lab's kubeconfig."""
    config = yaml.safe_load((home / "kubeconfig").read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    with tempfile.NamedTemporaryFile() as file:
        file.write(b64decode(user["client-certificate-data"]) + b64decode(user["client-key-data"]))
        file.flush()
        tls = client_tls(b64decode(cluster["certificate-authority-data"]).decode(), file.name)
    return Kube(kind(cluster["server"], tls, cluster["tls-server-name"], cluster["proxy-url"], timeout=30))


def follow_objects(kube: Kube, path: str, note: Callable[[str, Object | None], None], ended: threading.Event) -> None:
    """Tell `note` the uid and state of every object, and of each that changes. One that is deleted has no state."""
    known: set[str] = set()

    def tell(uid: str, state: Object | None) -> None:
        (known.add if state else known.discard)(uid)
        note(uid, state)

    def list_all() -> str:
        pages = list(kube.pages(path))
        present = {item["metadata"]["uid"]: item for page in pages for item in page["items"] or []}
        for uid in [*present, *(known - present.keys())]:
            tell(uid, present.get(uid))
        return pages[0]["metadata"]["resourceVersion"]

    version = ""
    while not ended.is_set():
        try:
            version = version or list_all()
            for event in kube.watch(path, version, 50):
                metadata = event["object"]["metadata"]
                # An error has no version, so all is listed again.
                version = metadata.get("resourceVersion", "")
                if event["type"] in ("ADDED", "MODIFIED", "DELETED"):
                    tell(metadata["uid"], None if event["type"] == "DELETED" else event["object"])
        except SlipwayError:
            ended.wait(1)


def follow_cloud(cloud: Backchannel, note: Callable[[dict[str, Object]], None], ended: threading.Event) -> None:
    """Tell `note` the stand-ins' instances by id, whenever the cloud has changed."""
    version = -1
    while not ended.is_set():
        answer = cloud.get(f"stand-ins?since={version}&wait=2")
        version = answer["version"]
        note({instance["id"]: instance for instance in answer["instances"]})
        time.sleep(max(CLOUD_PAUSE, len(answer["instances"]) * PAUSE_FOR_EACH))
