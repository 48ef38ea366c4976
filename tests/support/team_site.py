"""A team's installation on one machine. Its processes share no folder."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import boto3
import httpx2
import psutil

from tests.support.installation import Installation, free_port, wait_for
from tests.support.postgres import Postgres

NGINX_SITE = Path(__file__).parents[2] / "examples/nginx.conf"
KEYS = {"AWS_ACCESS_KEY_ID": "deskcraft", "AWS_SECRET_ACCESS_KEY": "a-dummy-secret"}


class Team(ExitStack):
    """PostgreSQL, Redis, MinIO, two hosts, a scheduler, and two web processes behind nginx."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.url = f"https://localhost:{free_port()}"
        self.homes, self.processes = {}, {}

    def start(self):
        redis_port = free_port()
        self._run(
            "redis", "redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", ""
        )
        self.env = KEYS | {
            "DATABASE_URL": self.enter_context(Postgres()).create(),
            "DESKCRAFT_REDIS_URL": f"redis://127.0.0.1:{redis_port}/0",
            "DESKCRAFT_S3_URL": f"{self._start_bucket()}/lab/deskcraft",
            "DESKCRAFT_URL": self.url,
            "DESKCRAFT_SECRET_KEY": "the same on every host, and as long as a real one would be",
            "DESKCRAFT_LOST_HOST_SECONDS": "5",
            "DESKCRAFT_SCRIPT_PACE": "0",
            "NO_PROXY": "127.0.0.1",
        }
        self.web_ports = [free_port(), free_port()]
        for number, port in enumerate(self.web_ports):
            self.serve(f"web{number}", "web", "--port", port)
        self.serve("scheduler", "scheduler")
        self.serve("small", "worker", DESKCRAFT_SESSIONS="1")
        self.serve("large", "worker", DESKCRAFT_SESSIONS="2")
        self._start_proxy()
        for port in self.web_ports:
            wait_for(lambda port=port: answers(f"http://127.0.0.1:{port}/healthz"), "the web", 240)
        self.admin = self.homes["web0"]

    def serve(self, name, *arguments, **env):
        self.homes[name] = Installation(
            self.folder / name, self.env | env | {"DESKCRAFT_HOST": name}
        )
        if arguments[0] == "worker":
            self.callback(self.destroy_desktops, name)
        self._keep(name, self.homes[name].spawn("serve", *arguments))

    def destroy_desktops(self, name):
        self.homes[name].shell(
            "from evaluations.fleet.backends import backend\n"
            "for name in backend('sandbox').names(): backend('sandbox').destroy(name)"
        )

    def lose(self, name):
        process = psutil.Process(self.processes[name].pid)
        for each in [process, *process.children(recursive=True)]:
            each.kill()

    def stored_keys(self):
        return [each["Key"] for each in self.s3.list_objects_v2(Bucket="lab")["Contents"]]

    def _start_bucket(self):
        address = f"127.0.0.1:{free_port()}"
        user, password = KEYS.values()
        env = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password}
        env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(self.folder)}
        minio = Path(sys.executable).with_name("minio")
        command = [minio if minio.exists() else "minio", "server", "--quiet", "--address", address]
        self._run("minio", *command, self.folder / "bucket", env=os.environ | env)
        wait_for(lambda: answers(f"http://{address}/minio/health/cluster"), "MinIO")
        keys = {name.lower(): value for name, value in KEYS.items()}
        self.s3 = boto3.client("s3", endpoint_url=f"http://{address}", **keys)
        self.s3.create_bucket(Bucket="lab")
        return f"http://{address}"

    def _start_proxy(self):
        """With the manual's own configuration."""
        key, self.certificate = self.folder / "key.pem", self.folder / "certificate.pem"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key]
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
        subprocess.run(
            [*request, "-out", self.certificate, *names], check=True, capture_output=True
        )
        places = {
            "127.0.0.1:8001": f"127.0.0.1:{self.web_ports[0]}",
            "127.0.0.1:8002": f"127.0.0.1:{self.web_ports[1]}",
            "listen 443": f"listen 127.0.0.1:{self.url.rpartition(':')[2]}",
            "/etc/ssl/deskcraft/certificate.pem": str(self.certificate),
            "/etc/ssl/deskcraft/key.pem": str(key),
        }
        site = re.sub("|".join(places), lambda found: places[found[0]], NGINX_SITE.read_text())
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        start = "daemon off; master_process off; pid nginx.pid; events {}"
        (self.folder / "nginx.conf").write_text(
            f"{start} http {{ access_log off; {scratch} {site} }}"
        )
        self._run("nginx", "/usr/sbin/nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr")

    def _run(self, name, *command, **options):
        self._keep(name, subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL, **options))

    def _keep(self, name, process):
        self.processes[name] = self.enter_context(process)
        self.callback(process.terminate)


def answers(url):
    try:
        return httpx2.get(url, trust_env=False).is_success
    except httpx2.TransportError:
        return False
