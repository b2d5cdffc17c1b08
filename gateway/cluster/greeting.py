"""A first word with Redis, which tells a mistake in its URL from an outage."""

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from gateway.config.cluster import ClusterSettings
from gateway.home import Fatal

_PATIENCE = 2  # seconds


def greet(settings: ClusterSettings) -> str:
    """Blocks. Return why it cannot be reached, if so. A refusal will not pass, so it is fatal."""
    patience = {"socket_timeout": _PATIENCE, "socket_connect_timeout": _PATIENCE}
    try:
        with Redis.from_url(
            settings.redis_url, protocol=2, retry=Retry(NoBackoff(), 0), **patience
        ) as redis:
            redis.xlen("peergate:greeting")
    except (exceptions.AuthenticationError, exceptions.AuthenticationWrongNumberOfArgsError):
        cause = "it does not accept the user and password"
    except (
        exceptions.ConnectionError,
        exceptions.TimeoutError,
        exceptions.MasterDownError,
        OSError,
    ) as error:
        return str(error)
    except exceptions.InvalidResponse:
        cause = "what answers there is not Redis"
    except exceptions.RedisError as error:
        cause = str(error).rstrip(".")
    except (TypeError, ValueError):
        cause = "an option after the ? is unknown, or has a wrong value"
    else:
        return ""
    raise Fatal(f"Cannot use the Redis that [cluster] names: {cause}. Check `redis_url`.")
