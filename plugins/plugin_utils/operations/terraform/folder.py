"""The folder that a module is written to. Terraform's state and the user's own files are in it too."""

import re
from pathlib import Path

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.files import read_if_present, write_atomically
from ...provider.terraform.module import DATA, HEADING, IMPORTS, MAIN, VARIABLES

_OWN_DATA = re.compile(r"(aws_launch_template|openstack_compute_instance_v2)_.+_(user_data|kube_env|fetch_python)")


class Folder:
    def __init__(self, path: Path, cluster: str) -> None:
        """Refuse a folder in which writing would lose something."""
        self.path = path
        try:
            data = [f"{DATA}/{file.name}" for file in (path / DATA).glob("*") if _OWN_DATA.fullmatch(file.name)]
            contents = {name: read_if_present(path / name) for name in (MAIN, VARIABLES, IMPORTS, *data)}
        except OSError as error:
            raise self._unusable(error) from None
        self._present = {name: content for name, content in contents.items() if content is not None}
        for name, content in self._present.items():
            if name not in data and not content.startswith(HEADING.encode()):
                raise SlipwayError(
                    f"{path / name} is not Slipway's, and would be overwritten. Rename it, or set "
                    "slipway_terraform_dir to another folder."
                )
        named = re.search(r'^  cluster_name += "(.*)"$', self._present.get(MAIN, b"").decode(errors="replace"), re.M)
        if named and named[1] != cluster:
            raise SlipwayError(
                f"{path} holds the cluster {named[1]}, which applying these files would delete. "
                f"Give {cluster} its own slipway_terraform_dir."
            )

    def write(self, texts: dict[str, str], *, check: bool) -> list[str]:
        """Write the files and remove the stale ones. Return the paths that change."""
        changed = [name for name, text in texts.items() if self._present.get(name) != text.encode()]
        stale = [name for name in self._present if name not in texts]
        try:
            if not check:
                for name in changed:
                    write_atomically(self.path / name, texts[name].encode(), 0o644)
                for name in stale:
                    (self.path / name).unlink()
        except OSError as error:
            raise self._unusable(error) from None
        return sorted([*changed, *stale])

    def _unusable(self, error: OSError) -> SlipwayError:
        return SlipwayError(f"Cannot use {error.filename}: {error.strerror}. Correct slipway_terraform_dir.")
