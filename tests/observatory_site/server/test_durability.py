"""What an acknowledged turn survives. Every test here uses real server processes."""

import json
import shutil
import socket
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.processes import Install
from tests.support.turns import AGENT, ANA, turn, turn_id
from tests.support.waiting import wait_for
from tests.support.writers import TURNS, Writers, bulky

pytestmark = pytest.mark.slow


def exported(install):
    return [json.loads(line) for line in install.run("export_turns").stdout.splitlines()]


def assert_totals_agree(server, count):
    base = f"/api/agents/{AGENT}/plugins"
    assert server.data(f"{base}/timeline/timeline/entity/{ANA}/stats")["stats"]["totalEntries"] == count
    assert {row["turns"] for row in server.data(f"{base}/observatory/providers")["providers"]} == {count}


def assert_unavailable(server, state):
    status, headers, answer = server.request("POST", TURNS, {"turns": [bulky(n) for n in range(50, 90)]})
    assert (status, answer["error"]["code"], int(headers["Retry-After"]) > 0) == (503, "DATABASE_UNAVAILABLE", True)
    assert state in answer["error"]["message"]


def assert_recovers(server):
    assert server.data(TURNS, {"turns": [turn(2)]})["accepted"] == 1
    assert server.data(TURNS)["count"] == 2


@contextmanager
def direct_connection(install, database=None):
    if url := install.env["DATABASE_URL"]:
        import psycopg

        connection = psycopg.connect(url, autocommit=True, **({"dbname": database} if database else {}))
    else:
        connection = sqlite3.connect(install.folder / "observatory.sqlite3", isolation_level=None)
    with closing(connection):
        yield connection


def test_sigkill_under_eight_writers_loses_no_acknowledged_turn_and_leaves_no_half(install):
    server = install.serve(OBSERVATORY_MAX_ENTRIES="0")
    with Writers(server, 8) as writers:
        wait_for(lambda: len(writers.acknowledged) > 150)
        server.process.kill()

    restarted = install.serve(OBSERVATORY_MAX_ENTRIES="0")

    stored = exported(install)
    assert set(writers.statuses) == {200}
    assert writers.acknowledged <= {each["interactionId"] for each in stored}
    assert set(Counter(each["tags"][0] for each in stored).values()) == {3}
    assert {(len(t["modelCalls"][0]["sections"]), len(t["providerEntries"][1]["output"]["text"])) for t in stored} == {
        (2, 8000)
    }
    assert_totals_agree(restarted, len(stored))


@pytest.mark.release
def test_writers_get_no_error_during_a_prune_an_export_and_a_backup(install, tmp_path):
    install.load([bulky(number) for number in range(600)])
    server = install.serve()

    with Writers(server, 4, pause=0.1) as writers:
        wait_for(lambda: writers.acknowledged)
        assert server.request("GET", f"/api/agents/{AGENT}/export")[2].count("\n") >= 600
        if not install.env["DATABASE_URL"]:
            install.run("backup", tmp_path / "copy.sqlite3")
        assert "removed 600 turns" in install.run("prune", OBSERVATORY_MAX_AGE_DAYS="1").stdout

    assert set(writers.statuses) == {200}
    assert {each["interactionId"] for each in exported(install)} == writers.acknowledged
    assert_totals_agree(server, len(writers.acknowledged))


@pytest.mark.release
def test_prune_gives_the_space_back(install):
    install.load([bulky(number) for number in range(1000)])

    report = install.run("prune", OBSERVATORY_MAX_AGE_DAYS="1").stdout.split()

    before, after = float(report[-5]), float(report[-2])
    assert before - after > 4  # megabytes: the turns' noise cannot be compressed below that


def test_a_busy_database_gives_503_and_the_server_recovers(install):
    install.load([turn(1)])
    server = install.serve(OBSERVATORY_BUSY_SECONDS="1")

    with direct_connection(install) as other:
        other.execute("BEGIN")
        other.execute("UPDATE observatory_app_agent SET name = name")
        assert_unavailable(server, "busy")
        assert server.data(TURNS)["count"] == 1

    assert_recovers(server)


def test_an_absent_database_gives_503_and_the_server_recovers(install):
    install.load([turn(1)])
    server = install.serve()
    for _ in range(20):
        server.data(TURNS)

    if url := install.env["DATABASE_URL"]:
        name = urlsplit(url).path[1:]
        with direct_connection(install, "postgres") as admin:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
            assert_unavailable(server, "unavailable")
            assert server.request("GET", "/healthz")[0] == 503
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    else:
        away = install.folder.rename(install.folder.with_name("away"))
        assert_unavailable(server, "unavailable")
        assert server.request("GET", "/healthz")[0] == 503
        away.rename(install.folder)

    assert_recovers(server)


def test_a_full_database_gives_503_and_the_server_recovers(install):
    install.load([turn(1)])
    server = install.serve()

    if install.env["DATABASE_URL"]:
        # Filling a cluster's disk would end the other tests too, so a trigger raises the same error.
        with direct_connection(install) as other:
            other.execute(
                "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS "
                "$$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;"
                "CREATE TRIGGER no_room BEFORE INSERT ON observatory_app_turnbody EXECUTE FUNCTION no_room()"
            )
            assert_unavailable(server, "full")
            other.execute("DROP TRIGGER no_room ON observatory_app_turnbody")
    else:
        process = psutil.Process(server.process.pid)
        if not hasattr(process, "rlimit"):
            pytest.skip("needs Linux, to limit the size of another process's files")
        usual = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (50_000, usual[1]))
        assert_unavailable(server, "full")
        process.rlimit(psutil.RLIMIT_FSIZE, usual)

    assert_recovers(server)


def test_sigterm_finishes_a_request_in_flight(install):
    server = install.serve()
    address = ("127.0.0.1", urlsplit(server.url).port)
    body = json.dumps({"turns": [turn()]}).encode()
    head = f"POST {TURNS} HTTP/1.1\r\nHost: localhost\r\nX-API-KEY: {server.key}\r\nContent-Length: {len(body)}\r\n\r\n"

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(address) != 0

    with socket.create_connection(address) as sender:
        sender.sendall(head.encode() + body[:10])
        server.request("GET", "/healthz")
        server.process.terminate()
        wait_for(is_closed)
        sender.sendall(body[10:])
        assert sender.recv(4096).startswith(b"HTTP/1.1 200")

    assert server.process.wait(20) == 0
    assert [each["interactionId"] for each in exported(install)] == [turn_id(1)]


@pytest.mark.release
@pytest.mark.first_start
def test_two_servers_start_together_take_the_same_batches_and_prune(install, tmp_path):
    # On PostgreSQL they share nothing but the database; on SQLite, that is the folder.
    folders = [tmp_path / name if install.env["DATABASE_URL"] else install.folder for name in "ab"]
    settings = {"OBSERVATORY_SECRET_KEY": "s" * 60, "OBSERVATORY_MAX_ENTRIES": "25", "OBSERVATORY_MAX_AGE_DAYS": "1"}
    servers = [install.start(OBSERVATORY_DATA_DIR=str(folder), **settings) for folder in folders]
    for server in servers:
        server.wait_until_ready().key = install.key
    now = int(time.time() * 1000)
    batches = [[*(bulky(10 * b + n, timestamp=now + 10 * b + n) for n in range(4)), bulky(900 + b)] for b in range(10)]

    with ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(s.data, TURNS, {"turns": b, "dropped": 1}) for b in batches for s in (*servers, *servers)]

    assert {each.result()["accepted"] for each in sent} == {5}
    for server in servers:
        assert server.data(TURNS)["count"] == 40
        assert server.data(f"/api/agents/{AGENT}/plugins/observatory/summary")["totalEntries"] == 25
        assert_totals_agree(server, 40)
        assert "ERROR" not in server.log
    counts = "print(User.objects.count(), Agent.objects.get().dropped_turns)"
    assert install.run("shell", "-v0", "-c", counts).stdout == "1 10\n"


@pytest.mark.once
@pytest.mark.release
def test_a_backup_taken_under_load_restores(sqlite_install, tmp_path):
    server = sqlite_install.serve()
    with Writers(server, 2, pause=0.05) as writers:
        wait_for(lambda: len(writers.acknowledged) > 30)
        before_backup = set(writers.acknowledged)
        sqlite_install.run("backup", tmp_path / "copy.sqlite3")
    assert sqlite_install.run("backup", sqlite_install.folder / "observatory.sqlite3", check=False).returncode == 1

    with Install(tmp_path / "restored") as restored:
        restored.folder.mkdir()
        shutil.copy(tmp_path / "copy.sqlite3", restored.folder / "observatory.sqlite3")
        again = restored.start().wait_until_ready()
        again.key = server.key

        stored = exported(restored)
        assert before_backup <= {each["interactionId"] for each in stored}
        assert_totals_agree(again, len(stored))
        assert again.data(f"{TURNS}?q=question+10000")["count"] == 1


@pytest.mark.once
def test_serve_copies_the_store_before_it_migrates(sqlite_install):
    sqlite_install.load([turn()])
    sqlite_install.serve().stop()
    assert not list(sqlite_install.folder.glob("before-migration-*"))
    sqlite_install.run("migrate", "sessions", "zero")

    sqlite_install.serve()

    [copy] = sqlite_install.folder.glob("before-migration-*")
    with closing(sqlite3.connect(copy)) as old:
        assert old.execute("SELECT question_text FROM observatory_app_turn").fetchall() == [("Question 1?",)]
        assert not old.execute("SELECT 1 FROM sqlite_master WHERE name = 'django_session'").fetchall()


@pytest.mark.release
def test_a_sqlite_store_moves_to_another_database_whole(sqlite_install, install, tmp_path):
    """The steps of docs/operations.md. When the suite runs on PostgreSQL, that is where it moves to."""
    sqlite_install.load([bulky(1, review={"rating": "bad"}), bulky(2)], OBSERVATORY_MAX_ENTRIES="3")
    old = sqlite_install.serve("--demo")
    old.request("DELETE", f"/api/agents/{AGENT}/entities/{turn_id(7)}")
    old.stop()
    dump = tmp_path / "store.jsonl"

    skipped = ["-e", "contenttypes", "-e", "auth.permission", "-e", "sessions"]
    sqlite_install.run("dumpdata", "--natural-foreign", "--natural-primary", *skipped, "--format", "jsonl", "-o", dump)
    install.run("migrate")
    install.run("loaddata", dump)

    assert exported(install) == exported(sqlite_install)
    new = install.start().wait_until_ready()
    new.key = old.key
    assert new.data(TURNS, {"turns": [bulky(3), bulky(4, entityId=turn_id(7))]})["warnings"][0]["index"] == 1
    assert new.data(f"{TURNS}?q=question")["count"] == 3
    assert_totals_agree(new, 3)


@pytest.mark.release
def test_erasures_and_prunes_finish_beside_writers(install):
    server, users = install.serve(), [turn_id(500 + number) for number in range(6)]
    install.load(
        [turn(n, entityId=user, entityName="", questionText=f"Confession-{n}") for n, user in enumerate(users)]
    )

    with Writers(server, 3, pause=0.1) as writers:
        wait_for(lambda: writers.acknowledged)
        for number, user in enumerate(users):
            assert server.request("DELETE", f"/api/agents/{AGENT}/entities/{user}")[0] == 200
            files = b"".join(path.read_bytes() for path in install.folder.glob("observatory.sqlite3*"))
            assert f"Confession-{number}".encode() not in files
        for _ in range(3):
            install.run("prune")

    assert set(writers.statuses) == {200}


@pytest.mark.release
@pytest.mark.once
def test_an_erasure_waits_for_a_long_read_and_writers_do_not(sqlite_install):
    sqlite_install.load([turn(1, entityId=turn_id(500), questionText="Confession")])
    server = sqlite_install.serve(OBSERVATORY_BUSY_SECONDS="2")

    with ThreadPoolExecutor() as pool, direct_connection(sqlite_install) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM observatory_app_turn").fetchone()
        erasure = pool.submit(server.request, "DELETE", f"/api/agents/{AGENT}/entities/{turn_id(500)}")
        with Writers(server, 1, pause=0.2) as writers:
            wait_for(lambda: len(writers.acknowledged) > 75)
        assert not erasure.done()
        reader.execute("COMMIT")

    assert (erasure.result()[0], set(writers.statuses)) == (200, {200})
    assert b"Confession" not in b"".join(
        path.read_bytes() for path in sqlite_install.folder.glob("observatory.sqlite3*")
    )
