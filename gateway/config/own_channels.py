"""The channels that have no table in the file."""

from channels.settings import ChannelSettings
from channels.terminal import TerminalSettings
from gateway.config.load import TERMINAL
from gateway.config.model import Config
from gateway.config.workflows import WORKFLOW, Membership


def with_own_channels(config: Config) -> Config:
    """The terminal is known even where it is not served: accounts may be linked to its operator.

    Each workflow is a member on a channel of their own, with a peer, workspace and budget.
    """
    own: dict[str, ChannelSettings] = {TERMINAL: TerminalSettings()}
    if config.workflows:
        own[WORKFLOW] = Membership(allow=frozenset(config.workflows))
    return config.model_copy(update={"channels": config.channels | own})
