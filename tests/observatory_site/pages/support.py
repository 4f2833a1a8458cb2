"""These helpers read a page as a person sees it, so that tests do not depend on how a template is indented."""

from html.parser import HTMLParser

from django.contrib.auth.models import Permission, User
from django.test import Client

from tests.support.turns import AGENT, turn_id

HOME = f"/agents/{AGENT}"
_INLINE_TAGS = {"a", "b", "bdi", "code", "em", "mark", "span", "strong", "time"}


class Page(HTMLParser):
    """`text` has its white space collapsed as in a browser, and `links` maps each link's text to its address."""

    def __init__(self, response, status=200):
        super().__init__()
        assert response.status_code == status
        self.html, self.links = response.text, {}
        self._pieces, self._link = [], None
        self.feed(self.html)
        self.text = self._text_from(0)

    def __contains__(self, words):
        return words in self.text

    def __repr__(self):
        return repr(self.text)

    def handle_starttag(self, tag, attributes):
        self._pieces.append("" if tag in _INLINE_TAGS else " ")
        if tag == "a":
            self._link = dict(attributes)["href"], len(self._pieces)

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
    return Page(client.get(path, query))


def turn_path(number=1):
    return f"{HOME}/turns/{turn_id(number)}/"


def reader_client():
    """Returns a client that is logged in as an operator who may only look."""
    reader, client = User.objects.create_user("reader"), Client()
    reader.user_permissions.add(Permission.objects.get(codename="view_turn"))
    client.force_login(reader)
    return client
