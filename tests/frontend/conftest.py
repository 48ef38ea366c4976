import subprocess
import tempfile

import pytest
import redis

from evaluations.store import pubsub
from tests.support.installation import wait_for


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
