"""Serves the lab's cloud API: python -m slipway_lab.cloud --port PORT."""

import argparse
import contextlib
import gc
import logging
import threading
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m slipway_lab.cloud", description=__doc__)
    parser.add_argument("--port", type=int, required=True, help="on 127.0.0.1; 0 picks a free one")
    parser.add_argument("--delay", type=float, default=2.0, help="seconds that asynchronous things take")
    parser.add_argument("--manifest", type=Path, help="create what this kOps manifest takes for granted")
    parser.add_argument("--ssh-public-key", type=Path, help="for the key pair that the manifest names")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s cloud: %(message)s")

    # moto loads a great many lasting objects; collecting among them only slows the start and every later sweep.
    gc.disable()
    from . import simulator
    from .control import Control
    from .gateway import Gateway
    from .server import Server
    from .world import Cloud

    simulator.configure()
    cloud = Cloud(arguments.delay)
    control = Control(Gateway(cloud))
    server = Server(arguments.port, control)
    with cloud.lock:
        if arguments.manifest:
            control.prepare(arguments.manifest, arguments.ssh_public_key and arguments.ssh_public_key.read_text())
        simulator.warm_up(control.region.name)
    gc.freeze()
    gc.enable()

    threading.Thread(target=cloud.keep_time, daemon=True).start()
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever(poll_interval=3600)


if __name__ == "__main__":
    main()
