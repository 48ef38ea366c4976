"""The product's settings, in a throwaway home and with no way to a real model provider."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "OPENAI_", "DESKCRAFT_")):
        del os.environ[name]

os.environ["DESKCRAFT_HOME"] = tempfile.mkdtemp(prefix="deskcraft-test-")
_server = os.environ.get("TEST_POSTGRES_URL", "")
os.environ["DESKCRAFT_DATABASE_URL"] = _server and f"{_server}_{os.getpid()}"
atexit.register(shutil.rmtree, os.environ["DESKCRAFT_HOME"], ignore_errors=True)

from deskcraft.settings import *  # noqa: E402, F403
from deskcraft.settings import DATABASES  # noqa: E402

# The home's own database, so that tests can share it with real workers.
DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test client begins by listing every static file.
WHITENOISE_AUTOREFRESH = True
# A connection that outlives its test would stop the database from being dropped.
SOCKET_CONNECTION_SECONDS = 0
