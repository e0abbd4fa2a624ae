"""Applies manifests to the lab's OpenStack APIs in this process, and notes the calls that write."""

import copy
import json
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from unittest import mock

import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.connection import Api
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings, load_settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply.apply import Outcome, apply_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan

from support.lab import EXAMPLES, Lab

Json = dict[str, Any]
EXAMPLE = EXAMPLES / "openstack.yaml"
NAME = "pond.example.com"


def manifest(cluster: Json | None = None, name: str = NAME, **groups: Json) -> str:
    """The example, with these laid over its Cluster and its groups. None removes a field."""
    documents = list(yaml.safe_load_all(EXAMPLE.read_text().replace(NAME, name)))
    for document in documents:
        own = document["metadata"]["name"].replace("control-plane-a", "member")
        more = copy.deepcopy((cluster if document["kind"] == "Cluster" else groups.get(own)) or {})
        if "annotations" in more:
            document["metadata"]["annotations"] = more.pop("annotations")
        document["spec"] = {key: value for key, value in (document["spec"] | more).items() if value is not None}
    return yaml.safe_dump_all(documents)


class CutOffError(BaseException):
    pass


@dataclass
class Project:
    lab: Lab
    writes: list[str] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)

    def settings(self, text: str, **more: Any) -> Settings:
        return replace(load_settings({**self.lab.settings, "slipway_manifest": None}), manifest_text=text, **more)

    def apply(self, text: str, *, check: bool = False, cut_after: int = 0, **more: Any) -> Outcome:
        settings, self.findings = self.settings(text, **more), Findings()
        with self.watching(cut_after):
            plan = require_plan(settings, self.findings)
            return apply_plan(plan, settings, self.findings, check=check, say=lambda line: None)

    @contextmanager
    def watching(self, cut_after: int = 0):
        send, self.writes = Api.send, []

        def noted(api, service, method, path, **request):
            reads = method in ("GET", "HEAD") or "/auth/" in path or "Console" in json.dumps(request.get("json"))
            if 0 < cut_after <= len(self.writes):
                raise CutOffError
            if not reads:
                self.writes.append(f"{method} {path}")
            return send(api, service, method, path, **request)

        clouds = {"OS_CLIENT_CONFIG_FILE": str(self.lab.home / "clouds.yaml"), "OS_CLOUD": "lab"}
        with mock.patch.object(Api, "send", noted), mock.patch.dict("os.environ", clouds):
            yield

    def converge(self, text: str, **more: Any) -> list[str]:
        """Apply, and assert what always holds: check mode is exact, and a second run writes nothing."""
        foreseen = self.apply(text, check=True, **more)
        assert self.writes == []
        changes = list(map(str, self.apply(text, **more).changes))
        assert changes == list(map(str, foreseen.changes))
        assert self.apply(text, **more).changes == []
        assert self.writes == []
        return changes

    def refusal(self, text: str, **more: Any) -> str:
        """Return the error, having seen that nothing was written."""
        try:
            self.apply(text, **more)
        except SlipwayError as error:
            assert self.writes == []
            return str(error)
        raise AssertionError("it was applied")
