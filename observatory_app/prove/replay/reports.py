"""A replay's result as text for a terminal, and as a JUnit file for CI. Recorded text holds no control codes here."""

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from observatory_app.models import Replay
from observatory_app.prove.replay.shapes import ReplayData, ReplayedTurnData
from observatory_app.text.display import counted, printable

_LISTED_TURNS = 20
_QUESTION_CHARS = 80
_CHECKS = {True: ", passed", False: ", FAILED", None: ""}
_PROOFS = {"fixed": ": a proven fix", "unsure": " without proof", "not-reproduced": ": not reproduced", None: ""}


def as_text(data: ReplayData) -> str:
    lines = [printable(data["summary"], most_chars=None)]
    if data["comparedBy"]:
        model = printable(data["model"]) + " (proxy)" * data["proxy"]
        lines += [
            f"Replayed on {model}; replies were compared by {data['comparedBy']}.",
            *map(printable, data["notes"]),
        ]
    notable = [
        each for each in data["turns"] if each["passed"] is False or each["verdict"] in ("changed", "inconclusive")
    ]
    for turn in notable[:_LISTED_TURNS]:
        lines += ["", *_lines_of(turn)]
    if len(notable) > _LISTED_TURNS:
        lines += ["", f"{len(notable) - _LISTED_TURNS:,} more are on the Replays page, and in --json."]
    if skipped := data["counts"]["skipped"]:
        reasons = {reason for each in data["turns"] if each["verdict"] == "skipped" for reason in each["reasons"]}
        lines += ["", " ".join([f"{counted(skipped, 'turn was,turns were')} skipped.", *sorted(reasons)])]
    return "\n".join(lines)


def as_junit(replay: Replay, data: ReplayData) -> JUnitXml:
    """Each turn is a test. One that a failed replay did not get to is an error."""
    agent, results = printable(replay.agent.shown_name), {each["interactionId"]: each for each in data["turns"]}
    cases = []
    for key, question in replay.turns.order_by("pk").values_list("turn__interaction_id", "turn__question_text"):
        case = TestCase(f"{printable(question, most_chars=_QUESTION_CHARS)} [{key}]".strip(), classname=agent)
        if turn := results.get(str(key)):
            _note_result(case, turn)
        else:
            case.result = [Error(data["error"]["message"] if data["error"] else "The replay was cancelled.")]
        cases.append(case)
    return _report(agent, cases)


def junit_of_error(message: str) -> JUnitXml:
    """A CI job that reads only the file must not see a green run, or the last one's."""
    case = TestCase("replay", classname="observatory")
    case.result = [Error(printable(message))]
    return _report("observatory", [case])


def _report(name: str, cases: list[TestCase]) -> JUnitXml:
    suite, report = TestSuite(name), JUnitXml()
    suite.add_testcases(cases)
    report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    return report


def _note_result(case: TestCase, turn: ReplayedTurnData) -> None:
    reasons, details = printable(" ".join(turn["reasons"]), most_chars=None), "\n".join(_lines_of(turn))
    if turn["passed"] is False:
        failure = Failure(reasons)
        failure.text = details
        case.result = [failure]
        return
    if turn["passed"] is None:
        case.result = [Skipped(reasons if turn["verdict"] == "skipped" else "It has no checks.")]
    case.system_out = details


def _lines_of(turn: ReplayedTurnData) -> list[str]:
    lines = [f"{turn['interactionId']}  {turn['verdict']}{_CHECKS[turn['passed']]}{_PROOFS[turn['proof']]}"]
    lines += [f"  {printable(reason)}" for reason in turn["reasons"]]
    for call in (each for each in turn["calls"] if each["leads"]):
        if call["call"] or len(turn["calls"]) > 1:
            is_change = call["verdict"] == "changed"
            lines.append(f"  {'First change, at call' if is_change else 'At call'} {(call['call'] or 0) + 1}:")
        lines += [f"  recorded:  {printable(call['recorded'])}"] if call["recorded"] else []
        lines += [f"  unchanged: {printable(reply)}" for reply in dict.fromkeys(call["reruns"])]
        lines += [f"  new:       {printable(reply)}" for reply in dict.fromkeys(call["replies"])]
    return lines
