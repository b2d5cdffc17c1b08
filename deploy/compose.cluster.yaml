# Several nodes that serve one bot, with their PostgreSQL and Redis. See docs/cluster.md.
# Fill in .env, with POSTGRES_PASSWORD and REDIS_PASSWORD, and run this beside it:
#   docker compose --env-file .env -f deploy/compose.cluster.yaml up -d
name: peergate-cluster

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local # which rotates, as the default does not

services:
  peergate:
    <<: *service
    build: ..
    deploy:
      replicas: ${PEERGATE_NODES:-3}
    init: true
    # `handover` is 20 seconds, and tools and sends may then take 8 more. Raise the two together.
    stop_grace_period: 40s
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    env_file:
      - path: ../.env
        required: false
    environment:
      PEERGATE_HOME: /data
      # The same port as on the host, so that the links that it prints work there.
      PEERGATE_LISTEN: 0.0.0.0:${PEERGATE_PORT:-8080}
      PEERGATE_DATABASE_URL: postgresql://peergate:${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}@postgres/${POSTGRES_DATABASE:-peergate}
      PEERGATE_REDIS_URL: redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 24}@redis
    # The image's own health check asks /healthz.
    networks: [default, stores]
    extra_hosts:
      - host.docker.internal:host-gateway # for a model that the host serves
    volumes:
      - data:/data # on several machines, this must be a share whose file locks they all see
    pids_limit: 4096
    mem_limit: ${PEERGATE_MEMORY:-4g}
    cap_drop: [ALL]

  # One address for the console and the web chat. Any node can answer any request.
  proxy:
    <<: *service
    image: caddy:2-alpine
    depends_on: [peergate]
    configs:
      - {source: proxy, target: /etc/caddy/Caddyfile}
    ports:
      - 127.0.0.1:${PEERGATE_PORT:-8080}:8080
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      start_period: 30s
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE] # its program does not run without

  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: peergate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    healthcheck:
      # Over TCP, since the server that makes the database listens on a socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, peergate]
      interval: 3s
      start_period: 60s
    stop_grace_period: 60s
    shm_size: 256m
    networks: [stores]
    volumes:
      - postgres:/var/lib/postgresql/data

  # It holds nothing that must last, so it has no disk.
  redis:
    <<: *service
    image: redis:7-alpine
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?make one with openssl rand -hex 24}
    # On standard input, since the host's users can read a command line.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        save ""
        END
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s
    networks: [stores]
    cap_drop: [ALL]

configs:
  proxy:
    content: |
      {
        admin off
      }
      :8080 {
        reverse_proxy {
          dynamic a peergate ${PEERGATE_PORT:-8080} {
            refresh 2s
          }
          lb_try_duration 10s
          flush_interval -1
        }
      }

networks:
  stores:
    internal: true

volumes:
  data:
    name: ${PEERGATE_VOLUME:-peergate-cluster_data}
  postgres:
