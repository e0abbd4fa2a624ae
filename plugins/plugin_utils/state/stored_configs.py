"""The node configs that the last run left in the state store, which tell what a cluster has been given."""

from collections.abc import Iterable, Iterator

import yaml

from ...module_utils.common.contract.node_config import NodeConfig
from ...module_utils.common.contract.report import parse_node_config
from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.store import layout
from ...module_utils.common.store.base import Store, read_group_record
from ..manifest.spec import Group


def stored_configs(store: Store, groups: Iterable[Group]) -> Iterator[NodeConfig]:
    """Yield the current config of each group that has one."""
    for group in groups:
        record = read_group_record(store, group.name)
        if not record or record.get("role") != group.role:
            continue
        path = layout.node_config(group.role, group.name, record.get("config_sha256", ""))
        text = store.get(path)
        if text is None:
            continue
        try:
            config = parse_node_config(text)
        except (yaml.YAMLError, TypeError, ValueError):
            # The parser's own message would quote the config, which may hold secrets.
            raise SlipwayError(f"{store.url}/{path} is damaged. Delete it, and run site.yml.") from None
        yield config
