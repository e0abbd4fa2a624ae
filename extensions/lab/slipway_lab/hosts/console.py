"""A host's serial console."""

import os
import select
import threading
from collections.abc import Callable
from pathlib import Path

from slipway_lab.errors import LabError
from slipway_lab.sandbox.userns import hand_over
from slipway_lab.shell import say

KEPT_BYTES = 64 * 1024  # as much as EC2 keeps
PAUSE = 0.2


class Console:
    """A terminal whose latest output is reported whenever it pauses."""

    def __init__(self, report: Callable[[bytes], object]) -> None:
        self._master, self._terminal = os.openpty()
        self.device = Path(os.ttyname(self._terminal))
        hand_over(self.device)
        threading.Thread(target=self._follow, args=(report,), daemon=True).start()

    def close(self) -> None:
        os.close(self._terminal)

    def _follow(self, report: Callable[[bytes], object]) -> None:
        output = b""
        while chunk := self._read():
            output = (output + chunk)[-KEPT_BYTES:]
            if not select.select([self._master], [], [], PAUSE)[0]:
                try:
                    report(output)
                except LabError as error:
                    say(str(error))
        os.close(self._master)

    def _read(self) -> bytes:
        try:
            return os.read(self._master, KEPT_BYTES)
        except OSError:  # how Linux says that the last user of the terminal has closed it
            return b""
