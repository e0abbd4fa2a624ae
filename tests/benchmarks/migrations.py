"""Takes one lab cluster through each change of its ways in, and another with no DNS, while a worker calls the API."""

import tempfile
from pathlib import Path

from migration.edges import Edge
from migration.walk import DNS_WAIT, EARLY, LATE, walking

WITH_DNS = {
    "useForInternalApi on": {"internal": True},
    "handshake through the balancer": {"route": "load_balancer"},
    "certificate added, on Classic": {"certificate": True},
    "Classic to Network": {"kind": "Network"},
    "useForInternalApi off, with a certificate": {"internal": False},
    "useForInternalApi on, with a certificate": {"internal": True},
    "certificate removed": {"certificate": False},
    "certificate added, on Network": {"certificate": True},
    "back to Classic, and all else off": Edge("Classic")._asdict(),
}
WITH_NO_DNS = {"no DNS: Classic to Network, and the handshake with it": {"kind": "Network"}}


def main() -> None:
    print(f"One site.yml for each change, with slipway_dns_wait={DNS_WAIT}")
    print(f"{'change':<56}{'seconds':>8}{'calls':>7}{'failed':>7}{'joined midway':>15}")
    for edge, changes in (
        (Edge("Classic"), WITH_DNS),
        (Edge("Classic", route="load_balancer", dns="None"), WITH_NO_DNS),
    ):
        with tempfile.TemporaryDirectory() as folder, walking(Path(folder), edge) as walk:
            for title, change in changes.items():
                edge = edge._replace(**change)
                step = walk.go(edge, (EARLY, LATE))
                if edge.certificate:
                    walk.assert_tokens_on_443_and_certificates_on_8443()
                figures = f"{step.seconds:>8.0f}{len(step.calls):>7}{len(step.failed):>7}{len(step.started):>15}"
                print(f"{title:<56}{figures}", flush=True)


if __name__ == "__main__":
    main()
