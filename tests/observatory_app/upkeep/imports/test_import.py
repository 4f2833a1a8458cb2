import bz2
import gzip
import io
import json
import lzma

import pytest
from django.core.management import CommandError, call_command

from observatory_app.upkeep.imports import files
from observatory_app.upkeep.imports.importer import Importer
from tests.support.turns import AGENT, ANA, LOBBY, START, entry, prompted, turn, turn_id
from timeline_app.service import get_timeline_entries

TURNS = [prompted(1, questionText='茶 "}]{" \\ \u2028 🎉'), prompted(2)]
LINES = "\n".join(json.dumps(each, ensure_ascii=False) for each in TURNS)
SAID = {
    "thought": "Hm.",
    "actions": ["REPLY"],
    "providers": ["WALLET"],
    "questionText": "Q",
    "responseText": "A",
}
IDS = {"id": turn_id(1), "entityId": ANA, "agentId": AGENT, "roomId": LOBBY}


@pytest.fixture
def run(db, tmp_path):
    def run(content, *arguments):
        path, out = tmp_path / "named-wrongly.xz", io.StringIO()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            call_command("import_turns", path, *arguments, stdout=out, stderr=out)
        except CommandError as error:
            return f"{out.getvalue()}FAILED: {error}"
        return out.getvalue()

    return run


FORMS = {
    "lines": LINES,
    "BOM, CRLF and blank lines": "\ufeff\r\n" + LINES.replace("\n", "\r\n \r\n") + "\r\n",
    "UTF-16": LINES.encode("utf-16"),
    "UTF-16 without a BOM": LINES.encode("utf-16-be"),
    "gzip": gzip.compress(LINES.encode()),
    "xz of UTF-16": lzma.compress(LINES.encode("utf-16")),
    "bzip2": bz2.compress(LINES.encode()),
    "joined files": LINES.replace("\n", "\n\ufeff") + "\x1a",
    "array in a code fence": f"```json\n{json.dumps(TURNS, indent=2)}\n```\n",
    "array": json.dumps(TURNS),
    "indented array": json.dumps(TURNS, indent=2, ensure_ascii=False),
    "indented objects": "\n".join(json.dumps(each, indent=2) for each in TURNS),
    "a batch": json.dumps({"turns": TURNS}),
}


@pytest.mark.parametrize("chunk", [7, 2**18])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_turns(run, api, form, chunk, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK_CHARS", chunk)

    assert run(FORMS[form]) == "Imported 2 turns.\n"

    assert api.numbers() == [2, 1]
    assert api.turn(1)["questionText"] == TURNS[0]["questionText"]


def test_a_broken_line_is_named_and_the_rest_imported(run, api):
    lines = [
        '{"interactionId": "cut',
        json.dumps(turn(1)),
        "",
        json.dumps(turn(2, agentId=None)),
        "7",
        json.dumps(turn(3)),
    ]

    report = run("\n".join(lines))

    for expected in (
        "Line 1: not valid JSON",
        "Line 4: agentId: is missing",
        "Line 5: a turn must be",
        "FAILED: 3",
    ):
        assert expected in report
    assert api.numbers() == [3, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(TURNS)[:-40], "ends in the middle"),
        (json.dumps(TURNS)[:-1], "ends in the middle"),
        (gzip.compress(f"{LINES}\n".encode() * 900)[:-30], "cut short"),
    ],
    ids=["array", "array without its bracket", "gzip"],
)
def test_a_file_cut_short_keeps_its_whole_turns(run, api, content, cause):
    assert cause in run(content)
    assert 1 in api.numbers()


def test_an_array_may_hold_what_python_writes_and_json_lacks(run, api):
    values = {"nan": float("nan"), "wei": 10**30, "half": "\ud83c"}

    run(json.dumps([turn(providerEntries=[entry("A", values=values)])], indent=2))

    assert api.turn()["providerEntries"][0]["output"]["values"] == {"nan": "NaN", "wei": 10**30, "half": "\ufffd"}


def test_a_syntax_error_in_an_array_is_named_once_with_its_place(run, api):
    lines = json.dumps([prompted(1), prompted(2), prompted(3)], indent=2).split("\n")
    broken = next(at for at, line in enumerate(lines) if "Thought 2." in line)
    lines[broken] = lines[broken].removesuffix(",")

    report = run("\n".join(lines))

    assert f"Expecting ',' delimiter at line {broken + 2}, column 5; reading goes on at line" in report
    assert ("FAILED: 1 " in report, api.numbers()) == (True, [3, 1])


def test_a_syntax_error_in_an_array_on_one_line_says_that_the_rest_is_lost(run, api):
    report = run(json.dumps([turn(1), turn(2), turn(3)]).replace('"Thought 2."', "oops"))

    assert ("nothing after it was read" in report, api.numbers()) == (True, [1])


def test_a_comment_before_an_array_is_one_error_and_the_array_is_read(run, api):
    report = run(f"// Exported on Monday\n// by Kim\n{json.dumps(TURNS, indent=2)}")

    assert "Line 1: not valid JSON: Expecting value at line 1, column 1; reading goes on at line 3" in report
    assert ("FAILED: 1 " in report, api.numbers()) == (True, [2, 1])


def test_the_agent_may_be_given_instead(run, api):
    run(json.dumps(turn(agentId=None)), "--agent", AGENT)

    assert api.numbers() == [1]


METADATA = {"type": "timeline-entry", "timestamp": START, "tags": ["old"]}


@pytest.mark.parametrize(
    ("saved", "tags"),
    [
        ({"success": True, "data": {"count": 1, "entries": [{**IDS, "timestamp": START, **SAID}]}}, []),
        ([{**IDS, "content": SAID, "metadata": METADATA}], ["old"]),
        ({**IDS, "content": json.dumps(SAID), "metadata": json.dumps(METADATA)}, ["old"]),
    ],
    ids=["API response", "table rows", "row with JSON as text"],
)
def test_the_timeline_plugins_data_is_understood(run, saved, tags):
    run(json.dumps(saved, indent=1))

    assert get_timeline_entries(AGENT, ANA) == [
        {**IDS, **SAID, "timestamp": START, "status": "responded", "tags": tags}
    ]


def test_an_import_that_retention_prunes_says_how_to_keep_more(run, settings):
    settings.OBSERVATORY_MAX_ENTRIES = 1
    assert "raise OBSERVATORY_MAX_ENTRIES" in run(LINES)

    settings.OBSERVATORY_MAX_AGE_DAYS = 1
    assert "raise OBSERVATORY_MAX_AGE_DAYS" in run(LINES)


def test_the_command_reads_standard_input_and_fails_with_status_1(install):
    done = install.run("import_turns", "-", stdin=f"{LINES}\noops".encode(), check=False)

    assert (done.returncode, done.stdout) == (1, "Imported 2 turns.\n")
    assert "Line 3" in done.stderr
    assert "No such file" in install.run("import_turns", "missing.jsonl", check=False).stderr


def test_turns_are_stored_once_a_few_megabytes_of_any_field_are_waiting(db):
    importer = Importer(say=pytest.fail)
    lines = (json.dumps(turn(number, modelCalls=[{"system": "s " * 150_000}])) for number in range(20))

    for item in files.read_items(io.BufferedReader(io.BytesIO("\n".join(lines).encode()))):
        importer.add(item)

    assert importer.imported == 14


@pytest.mark.parametrize("ending", [",}", ",\n}\n", ', "tags": ["a", ]}'])
def test_a_trailing_comma_is_named(run, ending):
    assert "Line 1: not valid JSON: a trailing comma at line 1, column" in run(json.dumps(turn())[:-1] + ending)


@pytest.mark.parametrize(
    "row", [{"id": 1}, {"id": "a", "prompt": "Hi", "completion": "Hello"}, {"id": 2, "content": "Hi"}]
)
def test_an_object_of_another_format_is_refused_with_what_was_expected(load, api, row):
    said = load(row, row)

    assert said.count("an object with 'id'") == 2 and said.count("a Codex session") == 1 and "FAILED: 2" in said
    assert api.numbers() == []


def test_a_second_question_under_one_id_does_not_replace_the_first_silently(load):
    said = load(turn(questionText="Dune?"), turn(questionText="Emma?"))

    assert "Line 2: warning: interactionId is that of an earlier turn with another question" in said


def test_a_folder_is_read_whole_and_a_fault_is_named_with_its_file(load, write, api):
    write("a.jsonl", [turn(1)])
    path = write("deeper/b.jsonl", [turn(2), 7])

    assert f"{path}, line 2: a turn must be" in load(path=path.parent.parent)
    assert api.numbers() == [2, 1]


def test_it_says_where_turns_went_when_their_own_agent_wins(run):
    lines = [turn(1, agentId=AGENT, agentName="Ferry"), turn(2, agentId=None, agentName=None)]

    said = run(json.dumps(lines), "--agent", "Copy")

    assert f"--agent was not applied to 1 turn with an agentId, which went to Ferry ({AGENT})" in said
    assert "not applied" not in run(json.dumps(lines), "--agent", "Ferry")
