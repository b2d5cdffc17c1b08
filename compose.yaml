services:
  peergate:
    build: .
    restart: unless-stopped
    init: true
    env_file:
      - path: .env
        required: false
    environment: # passed on from the shell when they are set there
      - ANTHROPIC_API_KEY
      - OPENAI_API_KEY
      - OPENAI_BASE_URL
      - PEERGATE_MODEL
      - TELEGRAM_BOT_TOKEN
      - SLACK_BOT_TOKEN
      - SLACK_APP_TOKEN
      - DISCORD_TOKEN
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - data:/data
    # The sandbox uses Landlock, so it needs no privilege and no other seccomp profile.
    pids_limit: 4096
    mem_limit: 4g # the terminal's own limits are for each command, not for all together
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  data:
