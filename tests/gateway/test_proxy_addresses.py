"""Channels and providers each check a proxy's address. They must refuse the same mistakes."""

import pytest

from channels.telegram import TelegramSettings
from runtime.providers.endpoint import Endpoint


@pytest.mark.parametrize(
    "settings",
    [
        lambda proxy: TelegramSettings(token="1:a", proxy=proxy),
        lambda proxy: Endpoint(id="main", provider="openai", proxy=proxy),
    ],
    ids=["channel", "provider"],
)
def test_an_address_that_no_client_could_use_is_refused(settings):
    for fine in ("localhost:3128", "[::1]:3128/", "me:p%2Fs@s!@my_proxy:65535"):
        assert settings(fine).proxy == f"http://{fine}"
    passwords = (f"me:pa{mark}ss@localhost:3128" for mark in "/?#[")
    for wrong in ("localhost", "localhost:0", "localhost:65536", "[::1:3128", *passwords):
        with pytest.raises(ValueError, match="must look like http://host:port"):
            settings(wrong)
