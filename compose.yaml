# Copy .env.example to .env, fill it in, and run `docker compose up`. See docs/deployment.md.
services:
  peergate:
    build: .
    restart: unless-stopped
    init: true
    stop_grace_period: 20s
    env_file:
      - path: .env
        required: false
    environment:
      - PEERGATE_HOME=/data
      # The same port inside and out, so that the links that it prints work on the host.
      - PEERGATE_LISTEN=0.0.0.0:${PEERGATE_PORT:-8080}
      # These are also passed on from the shell, when they are set there.
      - ANTHROPIC_API_KEY
      - OPENAI_API_KEY
      - OPENAI_BASE_URL
      - PEERGATE_MODEL
      - TELEGRAM_BOT_TOKEN
      - SLACK_BOT_TOKEN
      - SLACK_APP_TOKEN
      - DISCORD_TOKEN
    ports:
      - 127.0.0.1:${PEERGATE_PORT:-8080}:${PEERGATE_PORT:-8080}
    extra_hosts:
      - host.docker.internal:host-gateway # for a model that the host serves
    volumes:
      - data:/data
    logging:
      driver: local # which rotates, as the default does not
    # The sandbox uses Landlock, so it needs no privilege and no other seccomp profile.
    pids_limit: 4096
    mem_limit: ${PEERGATE_MEMORY:-4g} # the terminal's own limits are for each command, not for all
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  data:
