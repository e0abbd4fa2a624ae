"""One cluster's connection to OpenStack, and its state store."""

from functools import cached_property

from ....module_utils.common.store.base import Store
from ...core.settings import Settings
from ...manifest.spec import Cluster
from ...provider.place import require_same_place
from .connection import Api
from .manifest.spec import openstack_spec
from .traces import OpenStackTraces


class OpenStackSession:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.cluster = cluster
        self.settings = settings
        self.api = Api(settings, cluster.region, insecure=openstack_spec(cluster).insecure)
        self.traces = OpenStackTraces(self.api, cluster, settings)

    @cached_property
    def store(self) -> Store:
        require_same_place(self.traces, self.cluster)
        return self.traces.store
