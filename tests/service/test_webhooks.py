"""The courier and its guard. Names are resolved by a stub, and nothing but the test's own receiver is called."""

import asyncio
import json
import socket
import threading
from datetime import timedelta
from itertools import pairwise

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import expect
from tests.support.lims import receiver
from workers.runtime.webhooks import sender, ssrf
from workers.runtime.webhooks.ssrf import Guard, is_public
from workers.store.records.deliveries import Attempt, DeliveryRecord
from workers.store.store import Store
from workers.store.work import deliveries

BODY = '{"type": "job.succeeded", "data": {"note": "é"}}'


def delivery(url):
    return DeliveryRecord(project="lab", type="job.succeeded", subject="job", url=url, body=BODY)


@pytest.fixture
def attempt(settings):
    """Makes one attempt, and gives the delivery as it is then logged."""
    store = Store(settings)

    def make(record, allowed):
        async def resolve(host):
            make.look_ups.append(host)
            return ["127.0.0.1"]

        asyncio.run(sender.Sender(store, Guard(allowed, resolve)).deliver(record))
        return store.deliveries.page("lab", None, 1, "job").items[0]

    make.store, make.look_ups = store, []
    return make


def test_a_name_that_resolves_to_loopback_is_refused_unless_it_is_listed(attempt):
    with receiver() as lims:
        url = f"http://lims.test:{lims.port}/hook?a=1"
        for allowed in ([], ["other.test", "lims.test:1", "127.0.0.2/32"]):
            assert "SEQWARP_WEBHOOK_ALLOW" in attempt(delivery(url), allowed).attempts[0].error
        assert lims.calls == []
        for allowed in ("LIMS.test", f"lims.test:{lims.port}", "127.0.0.1", "127.0.0.0/8"):
            assert attempt(delivery(url), [allowed]).status == "delivered"
    assert attempt.look_ups == ["lims.test"] * 6  # one an attempt, so what was checked is what was called
    assert {(call.headers["Host"], call.path) for call in lims.calls} == {(f"lims.test:{lims.port}", "/hook?a=1")}


def test_only_public_addresses_count_as_such():
    inner = "127.8.8.8 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 fe80::1 fd00::1"
    wrapped = "::ffff:127.0.0.1 ::127.0.0.1 2002:a00:1:: 64:ff9b::a00:1 fec0::1"
    assert not any(map(is_public, f"{inner} {wrapped}".split()))
    assert all(map(is_public, ["172.32.0.1", "::ffff:172.32.0.1", "2a00::1"]))


def test_a_callback_is_retried_under_one_id_and_never_redirected(attempt):
    with receiver(500, 307) as lims:
        record = delivery(lims.url)
        for _ in range(3):
            record = attempt(record, ["127.0.0.1"])
    assert ([each.status for each in record.attempts], record.status) == ([500, 307, 204], "delivered")
    assert {(call.path, call.headers["webhook-id"]) for call in lims.calls} == {("/hook", record.id)}
    for call in lims.calls:
        assert Webhook(attempt.store.projects.webhook_secret("lab")).verify(call.body, call.headers) == json.loads(BODY)
        with pytest.raises(WebhookVerificationError):
            Webhook(attempt.store.projects.webhook_secret("other")).verify(call.body, call.headers)


def test_a_receiver_that_never_answers_is_given_up_on(attempt, monkeypatch):
    monkeypatch.setattr(sender, "ANSWER_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        record = attempt(delivery(f"http://127.0.0.1:{mute.getsockname()[1]}/"), ["127.0.0.1"])
    assert (record.status, record.attempts[0].error) == ("pending", "no answer in 0.05 seconds")


def test_one_projects_mute_receiver_does_not_hold_up_anothers_callback(settings, monkeypatch):
    monkeypatch.setattr(sender, "_MAX_IN_FLIGHT", 2)
    monkeypatch.setattr(sender, "ANSWER_SECONDS", PATIENCE)
    monkeypatch.setattr(sender, "_LEASE_SECONDS", PATIENCE)
    store = Store(settings)

    async def run_until(check):
        async with sender.Sender(store, Guard(["127.0.0.1"])).running():
            await asyncio.to_thread(until, check)

    with socket.create_server(("127.0.0.1", 0)) as mute, receiver() as lims:
        stuck = [delivery(f"http://127.0.0.1:{mute.getsockname()[1]}/") for _ in range(3)]
        other = delivery(lims.url).model_copy(update={"project": "other"})
        store.transact(lambda tx: [store.deliveries.save(tx, each) for each in (*stuck, other)])
        asyncio.run(run_until(lambda: lims.calls))
    assert store.deliveries.take_due(lambda _: 5, 0) == stuck[2:]


def test_the_log_forgets_only_what_has_ended(attempt, monkeypatch):
    monkeypatch.setattr(deliveries, "LOG_LIFE", timedelta(0))
    with receiver(500) as lims:
        pending, _ = (attempt(delivery(lims.url), ["127.0.0.1"]) for _ in range(2))
    attempt.store.deliveries.forget_old()
    assert attempt.store.deliveries.page("lab", None, 10, None).items == [pending]


def test_retries_back_off_and_last_three_days():
    record, times = delivery("unused"), []
    while record.next_attempt_at:
        times.append(record.next_attempt_at)
        record = sender.after_attempt(record, Attempt(at=times[-1], error="down"))
    pauses = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
    assert (pauses[:3], max(pauses), record.status) == ([1, 2, 4], 3600, "failed")
    assert timedelta(days=3) <= times[-1] - record.created_at <= timedelta(days=3, hours=1)
    assert sender.after_attempt(delivery("unused"), Attempt(at=times[0], status=410, error="gone")).status == "failed"


def test_a_callback_whose_courier_died_falls_due_again(settings):
    store, record = Store(settings), delivery("unused")
    store.transact(lambda tx: store.deliveries.save(tx, record))
    assert [store.deliveries.take_due(lambda _: 5, lease) for lease in (0, 600, 600)] == [[record], [record], []]


def test_a_url_that_could_never_be_called_is_refused_at_once(server):
    with receiver() as lims:
        for host in ("127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]"):
            fields = {"callback_url": f"http://{host}:{lims.port}/"}
            refusal = expect(422, server.post("/v1/jobs/kmers", data=fields, files={"reads": ("a", b"ACGT")}))
            assert "SEQWARP_WEBHOOK_ALLOW" in refusal["detail"]


def test_each_project_has_a_secret_that_readers_do_not_get(server, new_key):
    secret = expect(200, server.get("/v1/webhook-secret"))
    assert (
        secret
        == expect(200, server.get("/v1/webhook-secret"))
        != server.get("/v1/webhook-secret", headers=new_key()).json()
    )
    expect(403, server.get("/v1/webhook-secret", headers=new_key(role="read")))
    assert secret != expect(200, server.post("/v1/webhook-secret")) == expect(200, server.get("/v1/webhook-secret"))


def test_look_ups_that_hang_leave_threads_for_uploads_and_other_callbacks(monkeypatch):
    answer = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: answer.wait(10) and [(("127.0.0.1", 0),)])

    async def look_up():
        hanging = asyncio.gather(*(ssrf.resolve("lims.test") for _ in range(40)))
        await asyncio.sleep(0)
        await asyncio.to_thread(answer.set)
        return await hanging

    assert asyncio.run(look_up()) == [["127.0.0.1"]] * 40
