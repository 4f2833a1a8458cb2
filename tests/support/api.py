import json

from django.test import Client

from observatory_app.storage.catching_up import catch_up_all
from tests.support.turns import AGENT, turn_id


class Api:
    """Paths are relative to one agent's routes."""

    def __init__(self, key, agent=AGENT):
        self.key, self.agent = key, agent
        self.client = Client(headers={"X-API-KEY": key}, enforce_csrf_checks=True)

    def of(self, agent):
        return Api(self.key, agent)

    def url(self, path):
        return f"/api/agents/{self.agent}/{path}"

    def get(self, path, **query):
        return self.client.get(self.url(path), query)

    def post(self, path, body, **headers):
        raw = body if isinstance(body, bytes) else json.dumps(body)
        return self.client.post(self.url(path), raw, content_type="application/json", headers=headers)

    def put(self, path, body):
        return self.client.put(self.url(path), json.dumps(body), content_type="application/json")

    def delete(self, path):
        return self.client.delete(self.url(path))

    def data(self, path, **query):
        return data_of(self.get(path, **query))

    def send(self, *turns, **more):
        """Leaves the tables as a read would find them."""
        result = self.send_unread(*turns, **more)
        catch_up_all()
        return result

    def send_unread(self, *turns, **more):
        return data_of(self.post("turns", {"turns": turns, **more}))

    def turn(self, number=1):
        return self.data(f"turns/{turn_id(number)}")

    def best_line(self, number=1):
        """The best line for the first sentence of a turn's reply."""
        return self.data(f"turns/{turn_id(number)}/sources")["sources"][0]["lines"][0]

    def numbers(self, **filters):
        """The numbers of the turns that GET /turns lists."""
        return [int(turn["interactionId"][-12:], 16) for turn in self.data("turns", **filters)["turns"]]


def data_of(response):
    assert response.status_code < 300, response.content
    assert response.json()["success"] is True
    return response.json()["data"]


def error_of(response, status):
    assert response.status_code == status, response.content
    assert response.json()["success"] is False
    return response.json()["error"]


def streamed(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content).decode()
