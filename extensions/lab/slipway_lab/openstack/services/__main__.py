"""`python -m slipway_lab.openstack.services NAME LAUNCH`: started by the daemon."""

import gc
import importlib
import json
import os
import sys
import traceback

from slipway_lab.openstack.services import messaging
from slipway_lab.openstack.services.web import Launch, serve

UNCHANGED = ("glance", "placement")


def main() -> None:
    name, launch = sys.argv[1], Launch(**json.loads(sys.argv[2]))
    # The services are made of lasting objects, and looking for garbage among them takes much of their time.
    gc.set_threshold(100_000)
    del sys.argv[1:]  # the services read the command line too
    if name in UNCHANGED:
        serve(launch, importlib.import_module(f"{name}.wsgi.api").application)
    module = importlib.import_module(f"{__package__}.{name}")
    if name == "swift":
        module.run(launch)
    messaging.stop_polling()
    serve(launch, module.application(launch))


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        traceback.print_exc()
    os._exit(1)  # the services' threads would keep a failed process alive
