"""Which key each OpenStack server was first let in with. A Lease holds it, so that all controllers agree."""

from dataclasses import dataclass
from http import HTTPStatus

from ....common.kube import Kube, KubeError, unless_missing
from ....common.tags import ADMISSIONS_NAMESPACE

LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{ADMISSIONS_NAMESPACE}/leases"


@dataclass(frozen=True)
class Admissions:
    kube: Kube

    def holder(self, server_id: str) -> str:
        lease = self.kube.get(f"{LEASES}/{server_id}")
        return "" if lease is None else str(lease["spec"].get("holderIdentity"))

    def admit(self, server_id: str, holder: str) -> bool:
        """Return False if another holder was first."""
        lease = {"metadata": {"name": server_id}, "spec": {"holderIdentity": holder}}
        try:
            self.kube.send("POST", LEASES, {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", **lease})
        except KubeError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return self.holder(server_id) == holder
        return True

    def server_ids(self) -> set[str]:
        return {lease["metadata"]["name"] for lease in self.kube.items(LEASES)}

    def forget(self, server_id: str) -> None:
        with unless_missing():
            self.kube.send("DELETE", f"{LEASES}/{server_id}")
