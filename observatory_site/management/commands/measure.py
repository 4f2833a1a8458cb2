import json
from argparse import ArgumentTypeError
from typing import Any

from django.core.management.base import CommandError, CommandParser

from observatory_app.models import Measurement, Turn
from observatory_app.prove.llm.config import required_model
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.measuring.measurements import cancel_measurement, start_measurement_here
from observatory_app.prove.measuring.serializers import present_measurement
from observatory_app.prove.measuring.shapes import MeasurementData
from observatory_app.prove.measuring.tool_calls import ToolCallName
from observatory_app.text.display import printable
from observatory_app.text.ids import parse_interaction_id
from observatory_app.text.patterns import Span
from observatory_site.management.base import ACTOR, StoreCommand, agent_named


class Command(StoreCommand):
    help = "Measure which providers caused a reply or a tool call. This sends its prompt to OBSERVATORY_MODEL_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent_id", help="The agent's id or name")
        parser.add_argument("interaction_id", type=parse_interaction_id)
        parser.add_argument("--sentence", metavar="TEXT", help="Explain only these words of the reply")
        named = parser.add_argument_group("To explain a tool call, give as many of these as single it out")
        named.add_argument("--tool", metavar="NAME")
        named.add_argument("--tool-call-id", metavar="ID")
        named.add_argument("--call", type=_position, metavar="N", help="Its model call, counted from 0")
        named.add_argument("--nth", type=_position, metavar="N", help="Which of those that fit, counted from 0")
        parser.add_argument("--json", action="store_true", help="Print the object that the API gives")
        parser.add_argument(
            "--method",
            choices=Measurement.Method.values,
            default=Measurement.Method.AUTO,
            help="Default: score if the endpoint can, else whatif",
        )

    def run(self, **options: Any) -> None:
        turn = Turn.objects.filter(
            agent=agent_named(options["agent_id"]), interaction_id=options["interaction_id"]
        ).first()
        if turn is None:
            raise CommandError(f"Agent {options['agent_id']} has no turn {options['interaction_id']}.")
        name = ToolCallName(*(options[field] for field in ToolCallName._fields))
        tool_call = None if name == ToolCallName() else name
        if tool_call and options["sentence"] is not None:
            raise CommandError("Give either --sentence or a tool call, not both.")
        data = self._measure(turn, options["method"], _span_of(options["sentence"], turn), tool_call)
        if options["json"]:
            self.stdout.write(json.dumps(data, ensure_ascii=False, indent=2))
        if data["error"]:
            raise CommandError(f"{data['error']['message']} Finished calls are kept for the next try.")
        if data["state"] != "done":
            raise CommandError("The measurement was cancelled, or taken over by another process.")
        if not options["json"]:
            self.stdout.write("\n".join(_describe(data)))

    def _measure(
        self, turn: Turn, method: str, sentence: Span | None, tool_call: ToolCallName | None
    ) -> MeasurementData:
        try:
            lease = start_measurement_here(
                turn.agent, turn, method=method, actor=ACTOR, sentence=sentence, tool_call=tool_call
            )
        except ModelError as error:
            raise CommandError(error.message) from None
        self.say(f"Sending the prompt to {required_model().address}.")
        try:
            lease.run(report=self.report)
        except KeyboardInterrupt:
            cancel_measurement(turn)
            raise
        stored = Measurement.objects.filter(turn=turn).first()
        if not (stored and (data := present_measurement(stored))):
            raise CommandError("The turn was changed, pruned or erased meanwhile.")
        return data


def _position(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("must be a whole number, counted from 0")
    return int(text)


def _span_of(words: str | None, turn: Turn) -> Span | None:
    if words is None:
        return None
    if not words.strip() or (start := turn.response_text.find(words)) < 0:
        raise CommandError("--sentence must be an exact piece of the turn's reply.")
    return start, start + len(words)


def _describe(data: MeasurementData) -> list[str]:
    is_scored, explained = data["method"] == "score", data["explained"]
    way = "" if is_scored else " by what-if"
    compared = f" Replies were compared by {data['comparedBy']}." if "comparedBy" in data else ""
    tool_call = explained.get("toolCall")
    maker = f" (--call {tool_call['call']})" if tool_call else ""
    lines = [
        f"Measured{way} on {data['model']}{' (proxy)' if data['proxy'] else ''}, in {data['calls']} calls.{compared}",
        f"The {explained['part']}{maker}: {printable(explained['text'])}",
        "",
    ]
    effect = (
        "{:.1f} nats" if is_scored else "{:.0%} of the call lost" if tool_call else "{:.0%} of the reply lost"
    ).format
    width = max(len(each["providerName"]) for each in data["providers"])
    for each in data["providers"]:
        lines.append(f"{printable(each['providerName']):{width}}  {each['verdict']:12} {effect(each['effect']):>11}")
        lines += [f"    {effect(line['effect'])}: {printable(line['text'])}" for line in each.get("lines", [])]
        if each["verdict"] == "needed":
            lines += [f"    without it: {printable(reply)}" for reply in each.get("replies", [])[:3]]
    return lines + [f"\n{note}" for note in data["notes"]]
