# docs/guides/operators/docker.md explains this file. It needs a file .env with POSTGRES_PASSWORD.

x-deskcraft: &deskcraft
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - data:/data
  # Every setting, model's key and task's secret.
  env_file: .env
  environment:
    DATABASE_URL: postgres://deskcraft@postgres:5432/deskcraft
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose one, as docs/guides/operators/docker.md shows}
    DESKCRAFT_REDIS_URL: redis://redis:6379/0
    # A container's own name changes whenever it is made anew.
    DESKCRAFT_HOST: compose
    # Whatever .env says, the data stays in the volume.
    DESKCRAFT_HOME: /data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-patience: &patience
  interval: 15s
  timeout: 15s
  retries: 4
  start_period: 60s

services:
  web:
    <<: *deskcraft
    command: [deskcraft, serve, web, --host, 0.0.0.0, --port, "${DESKCRAFT_PORT:-8000}"]
    ports:
      - ${DESKCRAFT_ADDRESS:-127.0.0.1}:${DESKCRAFT_PORT:-8000}:${DESKCRAFT_PORT:-8000}
    healthcheck:
      <<: *patience
      test: [CMD, deskcraft, serve, web, --check, --port, "${DESKCRAFT_PORT:-8000}"]

  worker:
    <<: *deskcraft
    command: [deskcraft, serve, worker]
    # A sandbox desktop is a set of namespaces with its own mounts and /proc. Docker's default
    # filters forbid making those. No capability is added, and the container is not root.
    # Ubuntu 24.04 also needs a step on the host, which the health check names.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    healthcheck:
      <<: *patience
      test: [CMD, deskcraft, serve, worker, --check]

  scheduler:
    <<: *deskcraft
    command: [deskcraft, serve, scheduler]
    healthcheck:
      <<: *patience
      test: [CMD, deskcraft, serve, scheduler, --check]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: deskcraft
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one, as docs/guides/operators/docker.md shows}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *patience
      interval: 3s
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, deskcraft]

  # It holds only hints, pixels and queues, which the database can refill, so it has no volume.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      <<: *patience
      interval: 3s
      test: [CMD, redis-cli, ping]

volumes:
  data:
  postgres:
