"""MariaDB, on a Unix socket in a folder that only its owner can enter."""

import getpass
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from slipway_lab.errors import LabError
from slipway_lab.openstack.config import DATABASE_SOCKET

# The data is disposable, so nothing waits for the disk.
OPTIONS = (
    "--skip-networking",
    "--skip-grant-tables",
    "--debug-no-sync",
    "--max-connections=500",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=0",
    "--innodb-file-per-table=0",
    "--innodb-log-file-size=16M",
    "--innodb-stats-persistent=0",
    "--innodb-use-native-aio=0",
)


def start(folder: Path, log: Path, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """Serve `folder/db`, and return once connections are accepted."""
    command = ["mariadbd", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder / 'db'}", *OPTIONS]
    # A relative name, as a socket's whole path may have 107 bytes only.
    command.append(f"--socket=../{DATABASE_SOCKET}")
    with log.open("ab") as output:
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    while process.poll() is None:
        if (folder / DATABASE_SOCKET).exists():
            return process
        time.sleep(0.05)
    raise LabError(f"MariaDB did not start: {log.read_text()[-1500:]}")
