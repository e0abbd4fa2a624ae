"""The lab's command line. See docs/lab.md."""

import sys

try:
    from slipway_lab.cli.main import main
except ModuleNotFoundError as error:
    sys.exit(f"lab: {sys.executable} has no module {error.name}. Run `make setup`, then use .venv/bin/python.")

if __name__ == "__main__":
    sys.exit(main())
