"""A real nginx on loopback, with a certificate from an authority of the test's own."""

import os
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx
import pytest
import trustme

from benchmarks.cluster import until
from tests.support.harness import ROOT

SHIPPED = (ROOT / "docker/nginx.conf").read_text()


def bare(settings=""):
    """The least that makes nginx a proxy, with the shipped configuration's addresses and files."""
    return f"""server {{
        listen 443 ssl;
        ssl_certificate /etc/ssl/certs/seqwarp.pem;
        ssl_certificate_key /etc/ssl/private/seqwarp.key;
        location / {{ proxy_pass http://127.0.0.1:8000; {settings} }}
    }}"""


class Proxy(NamedTuple):
    base_url: str
    authority: os.PathLike
    log: os.PathLike

    def client(self, headers):
        context = ssl.create_default_context(cafile=self.authority)
        return httpx.Client(base_url=self.base_url, headers=headers, verify=context, trust_env=False, timeout=60)

    def pieces(self):
        """The status and length of each PATCH so far."""
        lines = map(str.split, self.log.read_text().splitlines())
        return [(int(status), int(length)) for method, status, length in lines if method == "PATCH"]


@contextmanager
def nginx(folder, site, port):
    """In front of the server at `port`."""
    program, authority = shutil.which("nginx") or pytest.skip("needs nginx"), trustme.CA()
    folder.mkdir(exist_ok=True)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    places = {
        "127.0.0.1:8000": f"127.0.0.1:{port}",
        "listen 443": f"listen 127.0.0.1:{address[1]}",
        "/etc/ssl/certs/seqwarp.pem": "site.pem",
        "/etc/ssl/private/seqwarp.key": "site.pem",
    }
    for theirs, ours in places.items():
        site = site.replace(theirs, ours)
    temporary = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    log = "log_format short '$request_method $status $content_length'; access_log access.log short;"
    # Only root heeds `user`. Without it, conda-forge's build asks for the group `nobody`, which Debian lacks.
    core = "daemon off; master_process off; pid nginx.pid; user root; events {}"
    (folder / "nginx.conf").write_text(f"{core} http {{ {temporary} {log}\n{site} }}")

    def listens():
        assert process.poll() is None, (folder / "error.log").read_text()
        with suppress(OSError), socket.create_connection(address):
            return True

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            until(listens)
            yield Proxy(f"https://127.0.0.1:{address[1]}", folder / "authority.pem", folder / "access.log")
        finally:
            process.kill()
