"""What a replay tries: an edit of the requests, and the checks that the new replies must meet."""

import re

from pydantic import Field

from observatory_app.prove.measuring.subject import removable_spans, request_without
from observatory_app.prove.replay.edits import Addition, Name, Replacement, with_system_prompt
from observatory_app.text.edits import Edit, in_order
from observatory_app.turns.call_edits import edit_calls
from observatory_app.turns.checks import Checks, OneOrSeveral, Prompt, Words
from observatory_app.turns.records import Call, TurnRecord
from observatory_app.turns.requests import Chat


class Trial(Checks):
    without: OneOrSeveral[Words] = []
    replace: OneOrSeveral[Replacement] = []
    add: OneOrSeveral[Addition] = []
    system: Prompt | None = Field(None, description="A text to put in place of the system prompt")
    model: Name | None = None

    @property
    def has_edit(self) -> bool:
        return bool(self.without or self.replace or self.add or self.system or self.model)

    @property
    def title(self) -> str:
        """Begins a sentence, as in "Without LEGAL"."""
        parts = ["with another system prompt"] if self.system else []
        parts += [f"without {' and '.join(self.without)}"] if self.without else []
        parts += [each.title for each in self.replace] + [each.title for each in self.add]
        title = ", ".join([*parts, f"on {self.model}"] if self.model else parts) or "with no edit"
        return title[0].upper() + title[1:]

    def request(self, call: Call, record: TurnRecord, *, is_agents_own: bool) -> Chat:
        """Returns the edited request. The question stays, even if a provider that is left out carries it."""
        if self.system and is_agents_own:
            call = with_system_prompt(call, self.system)
        if self.replace:
            call = edit_calls([call], self._replacements)[0]
        for addition in self.add:
            call = addition.made_to(call, record, is_agents_own=is_agents_own)
        question = record.turn.question_text.strip()
        return request_without(call, removable_spans(call, question) if self.without else {}, self.without)

    def _replacements(self, text: str) -> list[Edit]:
        patterns = (pair for each in self.replace for pair in each.patterns().items())
        return in_order(Edit(*found.span(), new) for pattern, new in patterns for found in re.finditer(pattern, text))
