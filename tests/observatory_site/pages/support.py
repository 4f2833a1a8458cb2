"""These helpers read a page as a person sees it, so that tests do not depend on how a template is indented."""

import re
from html.parser import HTMLParser

from django.contrib.auth.models import Permission, User
from django.test import Client

from tests.support.turns import AGENT, turn_id

HOME = f"/agents/{AGENT}"
_INLINE_TAGS = {"a", "b", "bdi", "code", "em", "mark", "span", "strong", "time", "wbr"}


class Page(HTMLParser):
    """`text` has its white space collapsed as in a browser, and `links` maps each link's text to its address.

    `forms` maps each form's action to its hidden fields.
    """

    def __init__(self, response, status=200):
        super().__init__()
        assert response.status_code == status
        self.html, self.links, self.forms = response.text, {}, {}
        self._pieces, self._link, self._form = [], None, {}
        self.feed(self.html)
        self.text = self._text_from(0)

    def __contains__(self, words):
        return words in self.text

    def __repr__(self):
        return repr(self.text)

    def handle_starttag(self, tag, attributes):
        self._pieces.append("" if tag in _INLINE_TAGS else " ")
        named = dict(attributes)
        if tag == "a":
            self._link = named.get("href"), len(self._pieces)
        elif tag == "form":
            self._form = self.forms[named.get("action", "")] = {}
        elif tag == "input" and named.get("type") == "hidden":
            self._form[named["name"]] = named.get("value", "")

    def handle_endtag(self, tag):
        self._pieces.append("" if tag in _INLINE_TAGS else " ")
        if tag == "a":
            address, start = self._link
            self.links[self._text_from(start)] = address

    def handle_data(self, data):
        self._pieces.append(data)

    def _text_from(self, start):
        return " ".join("".join(self._pieces[start:]).split())


def visit(client, path, **query):
    return Page(client.get(path, query, follow=True))


def turn_path(number=1):
    return f"{HOME}/turns/{turn_id(number)}/"


def listed(page):
    """Returns the numbers of the turns that a list shows, in its order."""
    return [int(number, 16) for number in re.findall(r'class="exchange" href="[^"]*-(\w{12})/"', page.html)]


def operator_client(name="kim", **options):
    """Returns a client that is logged in as another administrator."""
    client = Client(**options)
    client.force_login(User.objects.create_superuser(name, password="password"))
    return client


def reader_client():
    """Returns a client that is logged in as an operator who may only look."""
    reader, client = User.objects.create_user("reader", password="password"), Client()
    reader.user_permissions.add(Permission.objects.get(codename="view_turn"))
    client.force_login(reader)
    return client
