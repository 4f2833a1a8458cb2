"""The two fields in which checks are typed, one on each line."""

from collections.abc import Mapping

from observatory_app.turns.checks import Checks
from observatory_site.pages.common import forms

CHECK_LABELS = {"expect": "“Must say”", "forbid": "“Must not say”"}


class ChecksForm(forms.PageForm):
    expect = forms.text()
    forbid = forms.text()


def typed_checks(form: Mapping[str, str]) -> dict[str, list[str]]:
    return {name: [each for each in form[name].splitlines() if each.strip()] for name in CHECK_LABELS}


def as_typed(checks: Checks) -> dict[str, str]:
    """White space makes no difference to a check, so one with a line break stays one check."""
    return {name: "\n".join(" ".join(text.split()) for text in getattr(checks, name)) for name in CHECK_LABELS}
