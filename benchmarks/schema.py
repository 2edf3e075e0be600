"""Send schemathesis's requests, valid and not, to every route, and fail on any 5xx."""

import json
import os
import subprocess
import sys
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from pathlib import Path
from typing import Any

import schemathesis

from benchmarks.cluster import Cluster

_CALLBACK = "callback_url"
"""The service would call whatever host was made up for it."""

schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")


@schemathesis.hook
def before_call(_context: Any, case: Any, **_options: Any) -> None:
    if _CALLBACK in repr(case.body):
        case.body = {}


def _without_callbacks(members: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in members.items() if name != _CALLBACK}


def fuzz(cluster: Cluster, *options: str) -> int:
    """The exit status. Its key is an admin's, of a project that cannot drain workers or read local files."""
    key = cluster.request("POST", "/v1/keys", json={"project": "fuzzed", "role": "admin"}).json()["key"]
    schema = cluster.request("GET", "/openapi.json").json(object_hook=_without_callbacks)
    (cluster.root / "openapi.json").write_text(json.dumps(schema))
    command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", f"--url={cluster.url}", "--seed=1"]
    command += [f"--header=Authorization: Bearer {key}", "--checks=not_a_server_error", "--suppress-health-check=all"]
    command += ["--exclude-operation-id=revoke_key", "--max-redirects=0", *options]
    hooks = {
        "SCHEMATHESIS_HOOKS": "benchmarks.schema",
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path]),
    }
    return subprocess.run(command, cwd=cluster.root, env=os.environ | hooks | {"no_proxy": "*"}).returncode


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.schema", None, __doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    parser.add_argument("--examples", type=int, default=50, help="random requests for each route")
    args = parser.parse_args()
    with Cluster() as cluster:
        cluster.add_host("host")
        cluster.idle_workers(1)
        status = fuzz(cluster, f"--max-examples={args.examples}")
        for entry in cluster.log():
            if "traceback" in entry:
                print(entry["traceback"])
    sys.exit(status)


if __name__ == "__main__":
    main()
