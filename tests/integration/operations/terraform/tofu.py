"""OpenTofu with the real providers, and terraform.yml's work in this process."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.terraform.folder import Folder
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.terraform.generate import Generator
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.terraform.render import Generated
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import NoLock
from slipway_lab.assets import opentofu

from support.lab import Done, Lab, execute, output_of


@dataclass
class Tofu:
    folder: Path
    environment: dict[str, str] = field(default_factory=dict)
    provider: str = "aws"

    @classmethod
    def on(cls, lab: Lab, folder: Path, provider: str = "aws") -> "Tofu":
        exported = dict(line.split("=", 1) for line in output_of(lab.shell("env", "-0")).split("\0") if line)
        own = {name: value for name, value in exported.items() if name.startswith(("AWS_", "OS_"))}
        # The provider's version here would otherwise ask Neutron for balancers.
        return cls(folder, own | {"OS_USE_OCTAVIA": "true"}, provider)

    def command(self, *arguments: str, text: str = "") -> Done:
        quiet = {"TF_CLI_CONFIG_FILE": os.devnull, "TF_INPUT": "0", "TF_CLI_ARGS": "-no-color"}
        return execute([str(opentofu.program()), f"-chdir={self.folder}", *arguments], self.environment | quiet, text)

    def run(self, *arguments: str, text: str = "") -> str:
        if not (self.folder / ".terraform").exists():
            output_of(self.command("init", f"-plugin-dir={opentofu.provider_mirror(self.provider)}"))
        return output_of(self.command(*arguments, text=text))

    def apply(self) -> str:
        """Also assert that the next plan is empty."""
        applied = self.run("apply", "-auto-approve", "-parallelism=30")
        self.run("plan", "-detailed-exitcode")
        return applied

    def generate(self, settings: Settings, text: str, **more: object) -> Generated:
        settings, findings = replace(settings, manifest_text=text, **more), Findings()
        plan = require_plan(settings, findings)
        made = Generator(settings, findings, False, lambda line: None, lambda store: NoLock()).generate(plan)
        Folder(self.folder, plan.cluster.name).write(made.texts, check=False)
        return made
