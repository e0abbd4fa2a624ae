"""The shell that runs before there is any Python to rely on. User-data carries it: keep it small."""

from collections.abc import Mapping
from shlex import join

from ....module_utils.common.contract import paths
from ...manifest.spec import Cluster, Group
from ..interpreter import interpreter_of

START = f"{paths.LAUNCHER}/start"
FETCH = f"{paths.LAUNCHER}/fetch-python"

_CHECK = (
    "import sys; assert sys.version_info >= (3, 9), sys.version.split()[0]; import yaml, cryptography as c; "
    'assert [*map(int, c.__version__.split(".")[:3])] >= [3, 4, 8], "cryptography " + c.__version__'
)

START_SCRIPT = f"""\
set -e
python=/usr/bin/python3
if ! why=$($python -Ic '{_CHECK}' 2>&1); then
  python={paths.PYTHON}
  if [ ! -x $python ]; then
    echo "nodeup needs Python 3.9 with PyYAML and cryptography 3.4.8; here: $(echo "$why" | tail -n 1)"
    [ -e {FETCH} ] || {{ echo "Add them to the image, or Python to the mirror with assets.yml."; exit 1; }}
    sh {FETCH}
  fi
fi
exec $python -IB {paths.LAUNCHER}
"""

# The folder gets its name last, so a run that is cut off leaves nothing that looks complete.
_FETCH = """\
set -e
rm -rf {home}.part; mkdir {home}.part; cd {home}.part
get() {{
  sum=$1; shift; echo "fetching $1"
  curl -fsSLg --connect-timeout 10 --speed-time 30 -o file "$@"
  echo "$sum  file" | sha256sum -c --status || {{ echo "$1 lacks the SHA-256 $sum. Check the mirror's copy."; exit 1; }}
}}
wheel() {{ get "$@"; bin/python3 -Im zipfile -e file "$(echo lib/python3.*/)site-packages"; }}
get {python}
tar -xzf file --strip-components=1 --no-same-owner
{wheels}
rm file; sync -f .; mv {home}.part {home}
"""


def fetch_script(cluster: Cluster, group: Group, checksums: Mapping[str, str]) -> str:
    """Return the script that fetches Python. It is empty for a bastion, and when the mirror has no interpreter."""
    assets = interpreter_of(cluster, group)
    if not assets or not all(asset.sha256 or asset.url in checksums for asset in assets):
        return ""

    def arguments(url: str, sha256: str) -> str:
        words = [sha256, url]
        if proxy := cluster.proxy_for(url):
            words += ["--proxy", proxy]
        if cluster.software.mirror_ca:
            # The checksum vouches for the file and no password is sent, so the CA need not fit in user-data.
            words.append("--insecure")
        return join(words)

    python, *wheels = (arguments(asset.url, asset.sha256 or checksums[asset.url]) for asset in assets)
    return _FETCH.format(home=paths.PYTHON_HOME, python=python, wheels="\n".join(f"wheel {line}" for line in wheels))
