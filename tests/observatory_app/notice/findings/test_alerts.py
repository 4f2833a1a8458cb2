import email.policy
import io
import json
import socket

import pytest
from aiosmtpd.controller import Controller
from django.core.management import call_command

from observatory_app.models import Job
from observatory_app.notice.findings.alerts import Undelivered
from observatory_app.text import times
from tests.observatory_app.notice.findings.support import SECRET, live, look, misled, outage, thumbs_down
from tests.observatory_site.pages.support import HOME, Page, visit
from tests.support.fortnights import findings, fortnight
from tests.support.jobs import work_off
from tests.support.turns import AGENT, BEN, entry, turn
from tests.support.waiting import wait_for


def test_trouble_is_alerted_once_each_time_that_it_opens_or_resolves(api, webhook):
    look(api, [*live(0, 60), *outage()])
    look(api, outage(110))
    opened = findings(api)["failures"]
    look(api, live(200, 20))
    assert findings(api, "resolved")["failures"]["id"] == opened["id"]
    look(api, outage(300))

    assert [each["type"] for each in webhook.heard] == ["failure", "success", "failure"]
    assert webhook.heard[0]["message"].endswith(f"{HOME}/findings/{opened['id']}/") and SECRET not in str(webhook.heard)


def test_a_receiver_that_is_down_gets_both_alerts_later_and_in_order(api, webhook):
    webhook.status = 500
    for turns in ([*live(0, 60), *outage()], live(200, 20)):
        with pytest.raises(Undelivered):
            look(api, turns)
    webhook.status = 200

    Job.objects.update(due_at=0)
    work_off()

    assert [each["type"] for each in webhook.heard] == ["failure", "success"]


def test_imported_and_old_turns_alert_nobody(api, webhook, tmp_path):
    (tmp_path / "turns").write_text("\n".join(map(json.dumps, [*live(0, 60), *outage()])))
    call_command("import_turns", tmp_path / "turns", stdout=io.StringIO())
    late = api.of(BEN)
    late.send(
        *({**each, "agentId": BEN, "timestamp": each["timestamp"] - times.DAY} for each in [*live(0, 60), *outage()])
    )

    assert "failures" in findings(api) and "failures" in findings(late)
    work_off()
    assert webhook.heard == []


def test_the_test_button_says_what_each_receiver_did(api, webhook, admin_client):
    api.send(turn())
    assert "took the test" in Page(admin_client.post(f"{HOME}/findings/test-alert/", follow=True))
    webhook.status = 500
    page = Page(admin_client.post(f"{HOME}/findings/test-alert/", follow=True))

    assert "Receiver 1, json://…, failed." in page and "/hook" not in page.html and len(webhook.heard) == 1


@pytest.mark.release
def test_a_live_outage_reaches_a_webhook_once_from_two_servers(install, webhook):
    one, other = (install.serve(OBSERVATORY_ALERT_URLS=webhook.url) for _ in range(2))

    one.data(f"/api/agents/{AGENT}/turns", {"turns": live(0, 60)})
    other.data(f"/api/agents/{AGENT}/turns", {"turns": outage()})

    wait_for(lambda: webhook.heard, seconds=120)
    install.run("analyze", OBSERVATORY_ALERT_URLS=webhook.url)
    assert len(webhook.heard) == 1 and "8 of 8 turns failed" in webhook.heard[0]["message"]


def test_a_bad_receiver_stops_the_start_without_being_quoted(sqlite_install):
    failed = sqlite_install.run("analyze", check=False, OBSERVATORY_ALERT_URLS="nowhere://hunter2@example")

    assert failed.returncode and "OBSERVATORY_ALERT_URLS holds an address" in failed.stderr
    assert "hunter2" not in failed.stderr


@pytest.mark.slow
def test_a_receiver_that_answers_after_five_seconds_gets_one_alert(api, webhook, admin_client):
    webhook.delay = 5

    look(api, [*live(0, 60), *outage()])

    assert len(webhook.heard) == 1 and not Job.objects.exists()
    assert "may not have arrived" not in visit(admin_client, f"{HOME}/findings/")


def test_a_receiver_that_never_answers_gets_one_alert_and_the_page_says_so(api, webhook, settings, admin_client):
    webhook.delay, settings.OBSERVATORY_ALERT_URLS = 1, (f"{webhook.url}?rto=0.3",)

    look(api, [*live(0, 60), *outage()])

    assert len(webhook.heard) == 1 and not Job.objects.exists()
    assert "did not answer within 0.3 s. It will not be sent again." in visit(admin_client, f"{HOME}/findings/")


def test_a_failing_delivery_shows_until_it_arrives(api, webhook, admin_client):
    webhook.status = 500
    with pytest.raises(Undelivered):
        look(api, [*live(0, 60), *outage()])
    page = visit(admin_client, f"{HOME}/findings/")
    assert "1 alert may not have arrived." in page and "/hook" not in page.html
    assert "Receiver 1, json://…, refused it, or could not be reached. It will be tried again." in page

    webhook.status = 200
    Job.objects.update(due_at=0)
    work_off()

    assert "may not have arrived" not in visit(admin_client, f"{HOME}/findings/") and len(webhook.heard) == 1


def test_mail_waits_for_its_server_and_arrives_once(api, settings):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings.OBSERVATORY_ALERT_URLS = (f"mailto://127.0.0.1:{port}?from=watch@example.org&to=ops@example.org",)
    with pytest.raises(Undelivered):
        look(api, [*live(0, 60), *outage()])
    server = Controller(inbox := Inbox(), hostname="127.0.0.1", port=port)
    server.start()
    try:
        Job.objects.update(due_at=0)
        look(api, live(200, 20))
    finally:
        server.stop()

    assert [(to, mail["Subject"]) for to, mail in inbox] == [
        (["ops@example.org"], f"{AGENT}: failures"),
        (["ops@example.org"], f"{AGENT}: failures resolved"),
    ]
    text = inbox[0][1].get_body(["plain"]).get_content()
    assert "8 of 8 turns failed" in text and f"{HOME}/findings/" in text and SECRET not in text


def test_thumbs_given_now_on_old_turns_alert_but_those_of_a_history_do_not(api, webhook):
    # The later thumbs are another author's, since a score that only comes again is no news.
    thumb = {"scores": [{"name": "feedback", "value": False, "author": "at the time"}]}
    fortnight(api, lambda n: misled(n) and misled(n) | thumb, now=times.now() - 5 * times.HOUR)
    assert "suspect-line" in findings(api)
    work_off()
    assert webhook.heard == []

    thumbs_down(api, range(8, 90, 9))
    findings(api)
    work_off()

    assert [each["title"] for each in webhook.heard] == ["Juniper: suspect-line"]


def test_turns_that_fail_with_their_provider_are_one_finding_and_one_alert(api, webhook, admin_client):
    broken = live(100, 8, status="failed", providerEntries=[entry("WEATHER", error="Down.")])

    look(api, [*live(0, 60, providerEntries=[entry("WEATHER")]), *broken])

    found = findings(api)
    assert found["provider-errors"]["partOf"] == found["failures"]["id"] and len(webhook.heard) == 1
    assert "All findings (1 open)" in visit(admin_client, f"{HOME}/")
    api.post(f"findings/{found['failures']['id']}/resolve", {})
    assert findings(api) == {}
