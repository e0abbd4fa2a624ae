"""One cluster's connection to AWS, and its state store."""

from functools import cached_property

from ....module_utils.common.store.folder import FolderStore
from ...core.settings import Settings
from ...manifest.spec import Cluster
from ...provider.place import require_same_place
from .connection import connect
from .store import S3Store
from .traces import AwsTraces


class AwsSession:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.cluster = cluster
        self.settings = settings
        self.aws = connect(settings, cluster.region)
        self.traces = AwsTraces(self.aws, cluster, settings)

    @property
    def account(self) -> str:
        return self.traces.place.account

    @cached_property
    def store(self) -> S3Store | FolderStore:
        require_same_place(self.traces, self.cluster)
        return self.traces.store
