# Paste this at https://api.slack.com/apps under Create New App, From a manifest. See docs/slack.md.
display_information:
  name: Peergate
  description: A private AI agent for everyone in this workspace
features:
  bot_user:
    display_name: Peergate
    always_online: true
  app_home:
    home_tab_enabled: false
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    # Any name works. Give each bot in a workspace its own.
    - command: /peergate
      description: Send Peergate a command
      usage_hint: help | new | stop | status | model
      should_escape: false
oauth_config:
  scopes:
    bot:
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:read
      - im:write
      - mpim:history
      - mpim:read
      - reactions:write
      - users:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  org_deploy_enabled: false
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - channel_id_changed
      - member_joined_channel
      - message.channels
      - message.groups
      - message.im
      - message.mpim
