"""The LIMS's side of a batch: take the signed callback, and fetch the batch's table.

SEQWARP_URL=... SEQWARP_API_KEY=... python examples/receiver.py PORT FOLDER
"""

import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
from standardwebhooks import Webhook, WebhookVerificationError

port, folder = int(sys.argv[1]), Path(sys.argv[2])
seqwarp = httpx.Client(
    base_url=os.environ.get("SEQWARP_URL", "http://127.0.0.1:8000"),
    headers={"Authorization": f"Bearer {os.environ['SEQWARP_API_KEY']}"},
    timeout=10,
)
webhook = Webhook(seqwarp.get("/v1/webhook-secret").raise_for_status().json()["secret"])


def import_batch(batch):
    """A callback can come twice, so a batch that is already here is left alone."""
    table = folder / f"{batch['id']}.csv"
    if not table.exists():
        draft = table.with_suffix(".part")
        draft.write_bytes(seqwarp.get(f"/v1/batches/{batch['id']}/export?format=csv").raise_for_status().content)
        draft.rename(table)
        print(f"{table}: {batch['counts']['succeeded']} of {batch['samples']} samples, {batch['metadata']}", flush=True)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            event = webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        if event["type"].startswith("batch."):
            import_batch(event["data"])  # if this raises there is no answer, and seqwarp calls again
        self.send_response(204)
        self.end_headers()


with HTTPServer(("127.0.0.1", port), Receiver) as server:
    print(f"listening on http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
