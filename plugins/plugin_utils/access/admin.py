"""An administrator's access to the API, with a short-lived certificate."""

import tempfile
from datetime import timedelta
from pathlib import Path

from ...module_utils.common.kube import Kube, client_tls
from ...module_utils.common.pki.certificates import Profile
from ...module_utils.common.pki.keyset import KUBERNETES_CA
from ...module_utils.common.store.base import Store, read_keyset
from ...module_utils.common.web import Server
from ..clouds.registry import open_cloud
from ..core.settings import Settings
from ..model.plan import Plan
from ..provider.cloud import Cloud
from ..state.record import require_cluster
from .api_address import find_api

ADMINISTRATORS = "system:masters"


class Admin:
    def __init__(self, plan: Plan, settings: Settings, cloud: Cloud | None = None, store: Store | None = None) -> None:
        cluster = plan.cluster
        self.cloud = cloud or open_cloud(cluster, settings)
        store = store or self.cloud.store
        require_cluster(store, cluster.name)
        self.keyset = read_keyset(store, KUBERNETES_CA)
        self.address = find_api(plan, self.cloud, store)
        self.urls = self.address.urls
        self.tls_name = self.address.tls_name
        self.proxy = settings.proxy or None

    def clients(self, lifetime: timedelta, kind: type[Server] = Server) -> list[Kube]:
        pair = self.keyset.authority().issue_pair(Profile("slipway-validate", ADMINISTRATORS, lifetime=lifetime))
        # The ssl module loads a key only from a file.
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "client.pem")
            file.write_bytes(b"".join(pair))
            tls = client_tls(self.keyset.bundle, str(file))
        return [Kube(kind(url, tls, self.tls_name, self.proxy, timeout=5)) for url in self.urls]
