import re

import pytest

from observatory_app.enhancers import has_enhancer
from observatory_site.cli import USAGE
from observatory_site.conf.environment import Environment
from tests.support.processes import PROJECT
from tests.support.turns import entry, turn

pytestmark = pytest.mark.once
DOCS = PROJECT / "docs"


def test_every_setting_and_command_is_documented():
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    settings = list(Environment.model_fields)
    commands = [path.stem for path in (PROJECT / "observatory_site/management/commands").glob("[a-z]*.py")]

    assert len(settings) > 10
    assert [name for name in settings if not re.search(rf"\b{name}\b", manual)] == []
    assert [name for name in commands if not re.search(f"`{name}[ `]", manual) or f"  {name} " not in USAGE] == []


@pytest.mark.parametrize(
    "page", [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_example_enhancer_works(api):
    exec(re.search(r"```python\n(.*?)```", (DOCS / "api.md").read_text(), re.DOTALL)[1], {})

    assert has_enhancer("MOOD")
    assert api.send(turn(providerEntries=[entry("MOOD", values={"cheer": 0.8})]))["warnings"] == []
    assert api.turn()["providerEntries"][0]["enhanced"]["description"] == "Mood: 80% cheerful"
