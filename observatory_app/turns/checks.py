"""The checks of a pin or a replay, as they are typed: texts that an agent must say, and texts that it must not."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from observatory_app.text import limits
from observatory_app.text.folding import fold_loosely
from observatory_app.text.json_text import storable
from observatory_app.text.masking import mask_text
from observatory_app.turns.wire import Refusal

_STORED = "stored"


def _as_stored(text: str, info: ValidationInfo) -> str:
    return text if info.context == _STORED else mask_text(storable(text).replace("\r\n", "\n"))


def _not_blank(text: str) -> str:
    if not fold_loosely(text[: limits.REPLAY_TEXT_CHARS]).strip():
        raise ValueError("must not be blank")
    return text


Text = Annotated[str, Field(max_length=limits.REPLAY_TEXT_CHARS), AfterValidator(_as_stored)]
Words = Annotated[Text, AfterValidator(_not_blank)]
Prompt = Annotated[
    str, Field(max_length=limits.REPLAY_PROMPT_CHARS), AfterValidator(_as_stored), AfterValidator(_not_blank)
]
_Item = TypeVar("_Item")
OneOrSeveral = Annotated[
    list[_Item],
    Field(max_length=limits.REPLAY_TEXTS),
    BeforeValidator(lambda value: value if isinstance(value, list) else [] if value is None else [value]),
]


class Checks(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    expect: OneOrSeveral[Words] = Field([], description="Some reply or tool call must hold each of these")
    forbid: OneOrSeveral[Words] = Field([], description="No reply or tool call may hold any of these")

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> Self:
        """Masks the texts, or raises a Refusal that names the first bad field."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            field, *inside = (part for part in first["loc"] if isinstance(part, str))
            cause = "must be an object" if first["type"] == "model_type" else first["msg"]
            raise Refusal(field, ": ".join(["is refused", *inside, cause.removeprefix("Value error, ")])) from None

    @classmethod
    def stored(cls, fields: dict[str, Any]) -> Self:
        """Masking a long text again would slow every page that lists it."""
        return cls.model_validate(fields, context=_STORED)

    @property
    def has_checks(self) -> bool:
        return bool(self.expect or self.forbid)

    def and_those_of(self, other: "Checks") -> "Checks":
        return Checks.model_construct(
            expect=list(dict.fromkeys(self.expect + other.expect)),
            forbid=list(dict.fromkeys(self.forbid + other.forbid)),
        )
