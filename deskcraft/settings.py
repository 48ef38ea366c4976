"""Django's settings, read from the environment."""

import re
import socket
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar, cast

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from deskcraft import paths

# Lets `ModelAdmin[Model]` and the like be written as the type checker wants them.
django_stubs_ext.monkeypatch()

env = environ.Env()

_Default = TypeVar("_Default")


def _folder(variable: str, in_home: str) -> Path:
    """Workers run in another folder, so a relative path counts from the home."""
    return paths.home() / Path(env.str(variable, default="") or in_home).expanduser()


def _number(variable: str, kind: type[float], default: _Default, least: int = 0) -> _Default:
    """Left empty, as a line of `.env` may be, it has its default."""
    if not (given := env.str(variable, default="").strip()):
        return default
    with suppress(ValueError):
        if (number := kind(given)) >= least:
            return cast(_Default, number)
    wanted = "a whole number" if kind is int else "a number"
    raise ImproperlyConfigured(f"{variable} is {wanted}, {least} or more: not {given}")


def _public_address() -> str:
    given: str = env.str("DESKCRAFT_URL", default="").rstrip("/").lower()
    if given and not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?", given):
        example = "such as https://deskcraft.example.org"
        raise ImproperlyConfigured(f"DESKCRAFT_URL is a scheme and a host, {example}: not {given}")
    return given.removesuffix(":443" if given.startswith("https:") else ":80")


DESKCRAFT_HOME = paths.home()
DESKCRAFT_URL = _public_address()
DESKCRAFT_PROXIES = env.str("DESKCRAFT_PROXIES", default="") or "127.0.0.1,::1"
DESKCRAFT_HOST = env.str("DESKCRAFT_HOST", default="") or socket.gethostname()
DESKCRAFT_SESSIONS = _number("DESKCRAFT_SESSIONS", int, 4)
DESKCRAFT_FEEDS_STUDIES = env.bool("DESKCRAFT_FEEDS_STUDIES", default=True)
DESKCRAFT_LEASE_SECONDS = _number("DESKCRAFT_LEASE_SECONDS", float, 15)
DESKCRAFT_LOST_HOST_SECONDS = _number("DESKCRAFT_LOST_HOST_SECONDS", float, 120)
DESKCRAFT_STORAGE_SECONDS = _number("DESKCRAFT_STORAGE_SECONDS", float, 300)
DESKCRAFT_PARK_SECONDS = _number("DESKCRAFT_PARK_SECONDS", float, 180)
DESKCRAFT_REPLY_SECONDS = _number("DESKCRAFT_REPLY_SECONDS", float, 900)
DESKCRAFT_RATER_STEPS = _number("DESKCRAFT_RATER_STEPS", int, 500)
DESKCRAFT_FIXED_PAUSE = _number("DESKCRAFT_FIXED_PAUSE", float, None)
DESKCRAFT_SCRIPT_PACE = _number("DESKCRAFT_SCRIPT_PACE", float, 1.5)
DESKCRAFT_CLAUDE_MODEL = env.str("DESKCRAFT_CLAUDE_MODEL", default="") or "claude-sonnet-5-6"
DESKCRAFT_DESKTOP = env.str("DESKCRAFT_DESKTOP", default="") or "sandbox"
DESKCRAFT_SANDBOX_MEMORY_MIB = _number("DESKCRAFT_SANDBOX_MEMORY_MIB", int, 4096, least=1)
DESKCRAFT_SANDBOX_PROCESSES = _number("DESKCRAFT_SANDBOX_PROCESSES", int, 4096, least=1)
DESKCRAFT_LIBVIRT_URI = env.str("DESKCRAFT_LIBVIRT_URI", default="")
DESKCRAFT_VM_IMAGES = _folder("DESKCRAFT_VM_IMAGES", "vm-images")
DESKCRAFT_VM_STATE = _folder("DESKCRAFT_VM_STATE", "vms")
DESKCRAFT_CHECKERS = _folder("DESKCRAFT_CHECKERS", "checkers")
DESKCRAFT_VM_MEMORY_MIB = _number("DESKCRAFT_VM_MEMORY_MIB", int, None)
DESKCRAFT_VM_NETWORK = env.bool("DESKCRAFT_VM_NETWORK", default=False)
DESKCRAFT_PROXY_HOSTS = _folder("DESKCRAFT_PROXY_HOSTS", "/etc/hosts")
DESKCRAFT_DOWNLOADS = env.str("DESKCRAFT_DOWNLOADS", default="") or "public"
DESKCRAFT_CHECKPOINT_GIB = _number("DESKCRAFT_CHECKPOINT_GIB", float, 20)
DESKCRAFT_CHECKPOINT_DAYS = _number("DESKCRAFT_CHECKPOINT_DAYS", float, 14)

SECRET_KEY = env.str("DESKCRAFT_SECRET_KEY", default="") or paths.secret_key()
DEBUG = env.bool("DESKCRAFT_DEBUG", default=False)
# Health checks and the launcher always ask on loopback.
ALLOWED_HOSTS = [
    "127.0.0.1",
    "localhost",
    "[::1]",
    *env.list("DESKCRAFT_ALLOWED_HOSTS", default=[]),
]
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

_database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DESKCRAFT_HOME / "deskcraft.sqlite3"}
# The prefixed name wins even when empty, for shells where DATABASE_URL is another project's.
if _url := env.str("DESKCRAFT_DATABASE_URL", default=env.str("DATABASE_URL", default="")):
    _database = env.db_url_config(_url)
DATABASES: dict[str, dict[str, object]] = {"default": {**_database}}
if _database["ENGINE"] == "django.db.backends.sqlite3":
    # SQLite ignores row locks, so each transaction takes the whole file's at its start.
    DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30}

# Internal: how long a socket's thread keeps its connection to the database.
SOCKET_CONNECTION_SECONDS = 300

REDIS_URL = env.str("DESKCRAFT_REDIS_URL", default="") or f"unix://{paths.redis_socket()}"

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
CELERY_BEAT_SCHEDULE = {
    name: {
        "task": task,
        "schedule": DESKCRAFT_LEASE_SECONDS / 5,
        "options": {"queue": queue, "expires": DESKCRAFT_LEASE_SECONDS},
    }
    for name, (task, queue) in _SWEEPS.items()
    # Internal: how `deskcraft serve` shares them out between its roles.
    if name in env.list("DESKCRAFT_SWEEPS", default=list(_SWEEPS))
}

INSTALLED_APPS = [
    "frontend",
    "evaluations",
    # For the API's documentation, whose scripts are then served from here.
    "ninja",
    "axes",
    "django.contrib.admin",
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
ROOT_URLCONF = "deskcraft.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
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
# Served straight from the installed packages, so there is no collecting step.
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = DESKCRAFT_HOME / "files"
STORAGES: dict[str, dict[str, object]] = {
    "default": {"BACKEND": "evaluations.store.storage.AtomicFileStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := env.str("DESKCRAFT_S3_URL", default=""):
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
_log_format = env.str("DESKCRAFT_LOG_FORMAT", default="") or "text"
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
