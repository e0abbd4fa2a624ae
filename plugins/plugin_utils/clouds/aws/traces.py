"""What AWS tells of where, and with what, a cluster was built."""

import re
from datetime import datetime
from functools import cached_property

from ....module_utils.aws.batches import filters
from ....module_utils.aws.errors import AwsError
from ....module_utils.aws.session import Aws
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import OperatorStore
from ...core.settings import Settings
from ...core.waiting import each
from ...manifest.spec import Cluster, Role
from ...model.flows import API_BALANCER, BASTION_BALANCER
from ...model.names import group_name, key_pair_name, key_pair_prefix
from ...provider.traces import Inferred, Place, Traces
from .connection import account_of, connect, tolerating
from .live.ec2 import describe_all, live_endpoints, owned_by
from .store import open_store

_REGION_IN_CONFIG = re.compile(rb"balancing_endpoint: https://elasticloadbalancing\.([a-z0-9-]+)\.")


class AwsTraces(Traces):
    def __init__(self, aws: Aws, cluster: Cluster, settings: Settings) -> None:
        super().__init__(cluster, settings)
        self._aws = aws

    @cached_property
    def place(self) -> Place:
        return Place("aws", account_of(self._aws), self.cluster.region)

    @cached_property
    def store(self) -> OperatorStore:
        return open_store(self._aws, self.settings, self.cluster.store, self.place.account)

    def unrecorded_place(self) -> Place:
        """Read the region from the control plane's configs. If they name several, the oldest volumes decide."""
        try:
            if self.store.get(layout.CLOUD_CREDENTIAL) is not None:
                return Place("openstack")
            texts = each(self.store.get, self.store.list(layout.CONTROL_PLANE_CONFIGS))
        except AwsError as error:
            if not error.denied:
                raise
            # Whoever is kept from these can change no cluster, but may write a kubeconfig with no credential.
            return Place("")
        regions = sorted({match[1].decode() for text in texts if (match := _REGION_IN_CONFIG.search(text or b""))})
        if len(regions) < 2:
            return Place("aws", region=next(iter(regions), ""))
        made = [(time, region) for region in regions for time in self._volume_times(connect(self.settings, region))]
        if made:
            return Place("aws", region=min(made)[1])
        return Place("aws", region=self.cluster.region if self.cluster.region in regions else regions[0])

    def variables(self) -> Inferred:
        # Few runs need this, and each task pays for its imports.
        from .machines.templates import latest_version, user_data_in

        cluster = self.cluster
        inferred = Inferred({"vpc_endpoints": bool(not cluster.network.id and live_endpoints(self._aws, cluster.name))})
        # With a folder as the store, only workers show the delivery.
        for group in (*cluster.groups_of(Role.NODE), *cluster.control_plane):
            version = latest_version(self._aws, group_name(cluster, group))
            if version is None:
                continue
            template = version["LaunchTemplateData"]
            if group.role == Role.NODE or not cluster.push_reason:
                inferred.values["delivery"] = "both" if b"NodeupConfigHash" in user_data_in(template) else "push"
            self._infer_key(template.get("KeyName", ""), key_pair_prefix(cluster), key_pair_name(cluster), inferred)
            break
        return inferred

    def balancer_revisions(self) -> dict[str, str]:
        from .live.revisions import revisions_of

        balancers = {API_BALANCER: self.cluster.api.balancer, BASTION_BALANCER: self.cluster.ssh.bastion_balancer}
        found = {}
        for role in (role for role, balancer in balancers.items() if balancer):
            with tolerating("AccessDenied"):
                found[role] = max(revisions_of(self._aws, self.cluster, role), default="")
        return {role: revision for role, revision in found.items() if revision}

    def _public_key(self, key_pair: str) -> str:
        selection = filters({"key-name": key_pair})
        answer = self._aws.call("ec2", "describe_key_pairs", Filters=selection, IncludePublicKey=True)
        return next((pair.get("PublicKey", "") for pair in answer["KeyPairs"]), "")

    def _volume_times(self, elsewhere: Aws | None = None) -> list[datetime]:
        selection = {**owned_by(self.cluster.name), "tag-key": "k8s.io/etcd/main"}
        return [volume["CreateTime"] for volume in describe_all(elsewhere or self._aws, "volume", selection)]
