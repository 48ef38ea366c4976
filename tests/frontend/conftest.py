import subprocess
import tempfile

import pytest
import redis
from django.test import Client

from evaluations.store import pubsub
from tests.support.installation import wait_for


@pytest.fixture
def people(db, django_user_model):
    names = ("rater", "other", "researcher")
    create = django_user_model.objects.create_user
    return {name: create(name, password="a password", is_staff=name == names[2]) for name in names}


@pytest.fixture
def visit(people):
    def client_of(name):
        client = Client()
        if name != "anonymous":
            client.force_login(people[name])
        return client

    return client_of


class PrivateRedis:
    def __init__(self, folder):
        self.path = f"{folder}/redis.sock"
        self.client = redis.Redis(unix_socket_path=self.path)

    def start(self):
        command = ["redis-server", "--port", "0", "--save", "", "--unixsocket", self.path]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(self._answers, "Redis")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


@pytest.fixture
def private_redis(settings):
    with tempfile.TemporaryDirectory() as folder:
        server = PrivateRedis(folder)
        server.start()
        settings.REDIS_URL = f"unix://{server.path}"
        pubsub.client.cache_clear()
        yield server
        server.stop()
        pubsub.client.cache_clear()
