"""The real program, with its real tools, on vendors' presets."""

import contextlib

from tests.standins.models import call, reply, say
from tests.standins.models.vendors import Vendor


async def test_one_conversation_moves_from_vendor_to_vendor(gateway, ann):
    async with contextlib.AsyncExitStack() as stack:
        names = ("bedrock", "gemini", "mistral", "deepseek", "ollama")
        vendors = [await stack.enter_async_context(Vendor(name)) for name in names]
        gateway.config["providers"] += [
            {"provider": each.name, "api_key": each.key, "base_url": each.url, "models": ["big"]}
            for each in vendors
        ]
        (ollama := vendors[-1]).context_length = 4096
        await gateway.start()
        for vendor in vendors:
            vendor.will(reply("Looking", reasoning="Hmm", calls=[call("list_files")]))
            ann.says(f"/model {vendor.name}/big")
            ann.says(f"hello {vendor.name}")
            await ann.sees(f"You said: hello {vendor.name}")
            assert "hello bedrock" in vendor.requests[1].text
            assert not vendor.refusals

        # Ollama would drop the start of these without a word.
        ollama.respond = lambda request: say("Noted")
        for _ in range(5):
            ann.says("word " * 600)
            await ann.sees("Noted")
        assert ann.replies("I go on from a summary")
        ann.says("word " * 4000)
        await ann.sees("more than this model can read at once")
        ann.says("Then just hello")
        await ann.sees("Noted")
        assert max(request.tokens for request in ollama.requests) < 4096


async def test_azures_variables_are_enough(gateway, model, ann):
    async with Vendor("azure") as azure:
        gateway.use_variables(AZURE_OPENAI_API_KEY=azure.key, AZURE_OPENAI_ENDPOINT=azure.url)
        del gateway.env["OPENAI_API_KEY"], gateway.env["OPENAI_BASE_URL"]
        gateway.env |= {"PEERGATE_MODEL": "my-deployment", "TELEGRAM_ALLOW": str(ann.id)}
        await gateway.start()
        ann.says("hello")
        await ann.sees("You said: hello")
        assert azure.requests[0].model == "my-deployment"

        gateway.env |= {"OPENAI_API_KEY": model.key, "OPENAI_BASE_URL": model.base_url("openai")}
        await gateway.restart()  # with another program's variables about
        ann.says("again")
        await ann.sees("You said: again")
        assert not model.requests
