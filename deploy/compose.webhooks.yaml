# Publishes the workflows' routes on every interface. A line in .env.example switches it on.
# config.toml needs `webhooks = "0.0.0.0:8081"` under [server].
services:
  peergate:
    ports:
      - ${PEERGATE_WEBHOOKS_PORT:-8081}:8081
