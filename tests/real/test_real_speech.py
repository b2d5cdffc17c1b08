"""Whisper on this machine transcribes a voice note. Run only when named."""

import io
import os
import subprocess

import av


def spoken(text):
    """As Telegram carries a voice note: Opus in Ogg."""
    wav, ogg = subprocess.check_output(["espeak-ng", "-s", "130", "--stdout", text]), io.BytesIO()
    with av.open(io.BytesIO(wav)) as source, av.open(ogg, "w", "ogg") as target:
        stream = target.add_stream("libopus", rate=48_000)
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    return ogg.getvalue()


async def test_a_voice_note_reaches_the_model_as_words(gateway, ann):
    del gateway.env["HF_HUB_OFFLINE"]
    gateway.env |= {name: value for name, value in os.environ.items() if name.startswith("HF_")}
    await gateway.start(defaults={"whisper_model": os.environ.get("REAL_WHISPER", "tiny")})
    ann.sends_voice(spoken("Hello, what time is it in London?"))
    assert "what time is it" in (await ann.sees("You said", timeout=120)).text.lower()
