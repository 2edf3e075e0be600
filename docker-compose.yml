# echo "REDIS_PASSWORD=$(openssl rand -hex 32)" > .env && chmod 600 .env
# docker compose --profile gpu up --build      (or --profile cpu)
name: seqwarp

x-contained: &contained
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-seqwarp: &seqwarp
  <<: *contained
  build: &build
    context: .
    dockerfile: docker/Dockerfile
  init: true
  stop_grace_period: 20s
  environment:
    SEQWARP_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env, to letters and digits}@redis:6379
  env_file:
    - path: seqwarp.env # any other SEQWARP_* settings
      required: false
  volumes:
    - data:/data
    - home:/home/seqwarp # compiled kernels
  depends_on:
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *seqwarp
  healthcheck:
    test: [CMD, seqwarp, worker, --check]
    interval: 30s
    start_period: 5m # the first start compiles the kernels

services:
  redis:
    <<: *contained
    image: redis:7
    user: redis
    command: [redis-server, /etc/redis.conf, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - ./docker/redis.conf:/etc/redis.conf:ro
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 5m # it reads its whole log first

  api:
    <<: *seqwarp
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      <<: *build
      args: { CUDA: "${CUDA:-cuda13}" }
    hostname: gpu-worker
    # With no CPU worker to fall back on, a container that sees no card stops and says so.
    command: [worker, --cpu-workers, "0"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  cpu-worker:
    <<: *worker
    profiles: [cpu]
    hostname: cpu-worker
    command: [worker, --cpu-workers, "1"]

volumes:
  data:
  home:
  redis:
