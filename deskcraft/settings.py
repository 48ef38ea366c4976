"""Django's settings, read from the environment."""

import os
import re
import socket
from datetime import timedelta
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from typing import cast

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from deskcraft import paths, variables
from deskcraft.variables import number, text

# Lets `ModelAdmin[Model]` and the like be written as the type checker wants them.
django_stubs_ext.monkeypatch()


def _switch(name: str, default: bool) -> bool:
    return bool(environ.Env.parse_value(text(name, str(default)), bool))


def _listed(name: str) -> list[str]:
    return list(environ.Env.parse_value(text(name), list))


def _public_address(given: str) -> str:
    given = given.rstrip("/").lower()
    if given and not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?", given):
        example = "such as https://deskcraft.example.org"
        raise ImproperlyConfigured(f"DESKCRAFT_URL is a scheme and a host, {example}: not {given}")
    return given.removesuffix(":443" if given.startswith("https:") else ":80")


DESKCRAFT_HOME = paths.home()
DESKCRAFT_VM_IMAGES = paths.vm_images()
DESKCRAFT_VM_STATE = paths.vm_state()
DESKCRAFT_CHECKERS = paths.checkers()
DESKCRAFT_PROXY_HOSTS = paths.proxy_hosts()
DESKCRAFT_SANDBOX_MEMORY_MIB = variables.sandbox_memory_mib()
DESKCRAFT_SANDBOX_PROCESSES = variables.sandbox_processes()
DESKCRAFT_VM_MEMORY_MIB: int | None = variables.vm_memory_mib()
DESKCRAFT_LIBVIRT_URI = variables.libvirt_uri()

DESKCRAFT_URL = _public_address(text("DESKCRAFT_URL"))
"""The site's public address, such as `https://deskcraft.example.org`."""
DESKCRAFT_PROXIES = text("DESKCRAFT_PROXIES", "127.0.0.1,::1")
"""The addresses or ranges whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed."""
DESKCRAFT_HOST = text("DESKCRAFT_HOST") or socket.gethostname()
"""Names this host's queues, so keep it while sessions are live. Default: the machine's name."""
DESKCRAFT_SESSIONS = number("DESKCRAFT_SESSIONS", 4)
"""How many sessions run at once on this host. Further sessions wait in the queue."""
DESKCRAFT_SCAN_REQUESTS = number("DESKCRAFT_SCAN_REQUESTS", 4, least=1)
"""How many requests a scanner has under way at once."""
DESKCRAFT_FEEDS_STUDIES = _switch("DESKCRAFT_FEEDS_STUDIES", True)
"""Internal: off in the workers that a command starts, which take no other study's work."""
DESKCRAFT_LEASE_SECONDS = number("DESKCRAFT_LEASE_SECONDS", 15, float)
"""How long a worker may be silent before another worker takes over its session."""
DESKCRAFT_LOST_HOST_SECONDS = number("DESKCRAFT_LOST_HOST_SECONDS", 120, float)
"""How long a dead host keeps its sessions before they end as `host_lost`."""
DESKCRAFT_POOL_SECONDS = number("DESKCRAFT_POOL_SECONDS", 30, float, least=1)
"""How long a pool's server may be silent before its sessions end, to be tried again."""
DESKCRAFT_STORAGE_SECONDS = number("DESKCRAFT_STORAGE_SECONDS", 300, float)
"""How long a session waits for a full disk, or for a database or bucket that is unavailable."""
DESKCRAFT_PARK_SECONDS = number("DESKCRAFT_PARK_SECONDS", 180, float)
"""How long a rater may be away before their virtual machine is parked on disk. 0 means never."""
DESKCRAFT_REPLY_SECONDS = number("DESKCRAFT_REPLY_SECONDS", 900, float)
"""How long an agent waits for its rater before the session ends."""
DESKCRAFT_RATER_STEPS = number("DESKCRAFT_RATER_STEPS", 500)
"""How many steps models may take in 24 hours for one rater outside a study."""
DESKCRAFT_FIXED_PAUSE = number("DESKCRAFT_FIXED_PAUSE", None, float)
"""Seconds to wait after each action, instead of waiting until the desktop settles."""
DESKCRAFT_SCRIPT_PACE = number("DESKCRAFT_SCRIPT_PACE", 1.5, float)
"""Seconds that a scripted agent waits before each step when the session has a rater."""
DESKCRAFT_CLAUDE_MODEL = text("DESKCRAFT_CLAUDE_MODEL", "claude-sonnet-5-6")
"""The model that the start page proposes."""
DESKCRAFT_DESKTOP = text("DESKCRAFT_DESKTOP", "auto")
"""The default desktop: `sandbox`, `libvirt`, `attach`, or `auto` for a sandbox where a task can
have one and a virtual machine where it cannot. An image may follow, as in `auto:benchmarks`."""
DESKCRAFT_VM_NETWORK = _switch("DESKCRAFT_VM_NETWORK", False)
"""Gives virtual machines that have no network rules a route to public addresses."""
DESKCRAFT_DOWNLOADS = text("DESKCRAFT_DOWNLOADS", "public")
"""Where a task's downloads may come from: `public` addresses, `any` address, or `off`.

`off` also keeps a build from fetching a recipe's `url`."""
DESKCRAFT_DEBIAN_MIRROR = text("DESKCRAFT_DEBIAN_MIRROR")
"""The Debian mirror that images are built from, and after a space that of the security updates.

Default: a Debian host's own, or else Debian's servers."""
DESKCRAFT_CHECKPOINT_GIB = number("DESKCRAFT_CHECKPOINT_GIB", 20, float)
"""The disk space for checkpoints. Past it, those used longest ago are removed."""
DESKCRAFT_CHECKPOINT_DAYS = number("DESKCRAFT_CHECKPOINT_DAYS", 14, float)
"""Checkpoints that are unused for this long are removed."""

SECRET_KEY = text("DESKCRAFT_SECRET_KEY") or paths.secret_key()
"""Signs cookies, sign-in links and remote agents' tokens. Default: a key kept in the home."""
DEBUG = _switch("DESKCRAFT_DEBUG", False)
"""Turns on Django's debug pages."""
ALLOWED_HOSTS = _listed("DESKCRAFT_ALLOWED_HOSTS")
"""Host names that the pages answer to, besides loopback's and that of `DESKCRAFT_URL`."""
# Health checks and the launcher always ask on loopback.
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *ALLOWED_HOSTS]
if DESKCRAFT_URL:
    ALLOWED_HOSTS.append(split_domain_port(DESKCRAFT_URL.partition("//")[2])[0])
    CSRF_TRUSTED_ORIGINS = [DESKCRAFT_URL]
if DESKCRAFT_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    # Probes and scrapers ask each web process directly.
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        # The API's reference draws its icons so.
        "img-src": ["'self'", "data:"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

_database = {"ENGINE": "django.db.backends.sqlite3", "NAME": paths.sqlite_file()}
_url = text("DATABASE_URL")
"""A `postgres://` URL, which needs the extra `postgres`. Default: SQLite in the home."""
_url = os.environ.get("DESKCRAFT_DATABASE_URL", _url)
"""Overrides `DATABASE_URL` even when empty, for a shell in which that is another project's."""
if _url:
    _database = environ.Env.db_url_config(_url)
DATABASES: dict[str, dict[str, object]] = {"default": {**_database}}
if _database["ENGINE"] == "django.db.backends.sqlite3":
    # SQLite ignores row locks, so each transaction takes the whole file's at its start.
    DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30}

# Internal: how long a socket's thread keeps its connection to the database.
SOCKET_CONNECTION_SECONDS = 300

REDIS_URL = text("DESKCRAFT_REDIS_URL") or f"unix://{paths.redis_socket()}"
"""A Redis of your own, which `deskcraft serve` requires. Default: a private Redis."""

# Internal: the app through which work is sent. It is loaded only when there is some to send.
DISPATCH_APP = "deskcraft.celery.app"
CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://", 1)
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
_SWEEPS = {
    "host": ("deskcraft.sweep", f"sweep.{DESKCRAFT_HOST}"),
    "site": ("deskcraft.sweep_site", "sweep"),
}
_chosen_sweeps = _listed("DESKCRAFT_SWEEPS") or list(_SWEEPS)
"""Internal: how `deskcraft serve` shares the sweeps out between its roles."""
CELERY_BEAT_SCHEDULE = {
    name: {
        "task": task,
        "schedule": DESKCRAFT_LEASE_SECONDS / 5,
        "options": {"queue": queue, "expires": DESKCRAFT_LEASE_SECONDS},
    }
    for name, (task, queue) in _SWEEPS.items()
    if name in _chosen_sweeps
}

INSTALLED_APPS = [
    "frontend",
    "evaluations",
    "axes",
    # Its pages are loaded with the site's addresses, so that commands and workers start sooner.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
# The API's documentation is served from ninja's files. As an app, every process would load it.
_NINJA = Path(str(cast(ModuleSpec, find_spec("ninja")).origin)).parent
ROOT_URLCONF = "deskcraft.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "DIRS": [_NINJA / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
FORMAT_MODULE_PATH = "frontend.formats"
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "sign-in"
# Cookies ignore the port, so the default names would clash with other local Django sites.
SESSION_COOKIE_NAME = "deskcraft_session"
CSRF_COOKIE_NAME = "deskcraft_csrf"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# By both: a stranger cannot then lock an account, nor one rater a whole lab behind one address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "frontend.views.sign_in.locked_out"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

TIME_ZONE = "UTC"
USE_I18N = False

STATIC_URL = "/static/"
STATICFILES_DIRS = [_NINJA / "static"]
# Served straight from the installed packages, so there is no collecting step.
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = DESKCRAFT_HOME / "files"
STORAGES: dict[str, dict[str, object]] = {
    "default": {"BACKEND": "evaluations.store.storage.AtomicFileStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
_bucket = text("DESKCRAFT_S3_URL")
"""A bucket for stored files: `https://SERVER/BUCKET[/FOLDER]`. It needs the extra `s3`, and takes
its keys and region from the usual `AWS_` variables. Default: `files/` in the home."""
if _bucket:
    if not (_parts := re.fullmatch(r"(https?://[^/@]+)/([^/]+)/?(.*?)/?", _bucket)):
        raise ImproperlyConfigured("DESKCRAFT_S3_URL is https://SERVER/BUCKET, and maybe /FOLDER")
    if not (find_spec("storages") and find_spec("boto3")):
        raise ImproperlyConfigured('DESKCRAFT_S3_URL needs an extra: pip install ".[s3]"')
    STORAGES["default"] = {
        "BACKEND": "evaluations.store.s3.BucketStorage",
        "OPTIONS": {"endpoint_url": _parts[1], "bucket_name": _parts[2], "location": _parts[3]},
    }

_LOG_FORMATS = {
    "text": {
        "()": "logging.Formatter",
        "fmt": "%(asctime)s %(levelname)s %(name)s %(session)s: %(message)s",
        "defaults": {"session": "-"},
    },
    "json": {
        "()": "pythonjsonlogger.json.JsonFormatter",
        "format": "%(levelname)s %(name)s %(process)d %(message)s",
        "rename_fields": {"levelname": "level", "name": "logger"},
        "static_fields": {"host": DESKCRAFT_HOST},
        "timestamp": "time",
    },
}
_log_format = text("DESKCRAFT_LOG_FORMAT", "text")
"""The form of log lines. Default: `json` for services, and `text` for commands."""
if _log_format not in _LOG_FORMATS:
    raise ImproperlyConfigured(f"DESKCRAFT_LOG_FORMAT is text or json, not {_log_format}")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"chosen": _LOG_FORMATS[_log_format]},
    "filters": {"session": {"()": "evaluations.store.log_context.SessionFilter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "chosen", "filters": ["session"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "evaluations.runner.run_session": {"level": "INFO"},
        "uvicorn": {"handlers": [], "propagate": True, "level": "WARNING"},
        "uvicorn.error": {"level": "WARNING"},
    },
}
