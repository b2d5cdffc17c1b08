"""Pictures, documents and voice notes reach the model in a form that it takes."""

import asyncio
import io

from PIL import Image

from tests.standins.marks import both_wires
from tests.standins.media import pdf, picture, recording
from tests.standins.models import error


def opened(request):
    return [Image.open(io.BytesIO(data)) for data in request.images]


@both_wires
async def test_a_photo_is_shrunk_turned_and_kept_in_the_conversation(gateway, model, ann):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "taken at home"})
    await gateway.start()
    ann.sends_file(
        "big.jpg", picture("red", (4000, 3000), "JPEG", exif=exif), caption="what is it?"
    )
    await ann.sees("You said: what is it?")
    [shown] = opened(model.requests[0])
    assert (shown.size, dict(shown.getexif())) == ((1176, 1568), {})
    await gateway.restart()
    ann.says("and its colour?")
    await ann.sees("You said: and its colour?")
    assert model.requests[1].extends(model.requests[0])
    assert model.requests[1].images == model.requests[0].images


@both_wires
async def test_a_model_without_eyes_gets_a_note_and_goes_on(gateway, model, ann):
    model.will(error(400, "unknown variant `image_url`"))
    await gateway.start()
    ann.sends_file("a.png", picture("red"), caption="look")
    await ann.sees("You said: look")
    ann.says("hello")
    await ann.sees("You said: hello")
    ann.says("/model other")
    ann.says("now?")
    await ann.sees("You said: now?")
    assert [len(request.images) for request in model.requests] == [1, 0, 0, 1]
    assert "cannot view" in model.requests[1].text


async def test_documents_come_as_text_and_scans_as_pictures(gateway, model, ann):
    await gateway.start()

    async def sends(name, data):
        ann.sends_file(name, data, caption=f"read {name}")
        await ann.sees(f"You said: read {name}")
        return model.requests[-1].user_text

    assert "a,b\n1,二\n[End of uploads/a.csv]" in await sends("a.csv", "\ufeffa,b\r\n1,二".encode())
    assert "[Page 2 of 2]\nSecond page" in await sends("a.pdf", pdf("First page", "Second page"))
    assert not model.requests[-1].images
    assert "also shown as a picture" in await sends("scan.pdf", picture("blue", kind="PDF"))
    assert opened(model.requests[-1])[0].getpixel((9, 9))[2] > 200

    seen = await sends("long.pdf", pdf(*(f"Page text number {n:040}" for n in range(500))))
    assert "All of it is in uploads/long.pdf.txt" in seen
    assert len(seen) < 21_000
    assert f"{499:040}" in gateway.files("long.pdf.txt")[0].read_text()

    assert "cannot be shown: it is damaged" in await sends("bad.pdf", b"%PDF-1.7 nonsense")
    assert "cannot be shown" in await sends("cut.png", picture("red")[:20])
    Image.new("1", (12_000, 12_000)).save(bomb := io.BytesIO(), "PNG")
    assert "too many pixels" in await sends("bomb.png", bomb.getvalue())
    assert (await sends("a.bin", b"\xff\0")).endswith("other encodings).]\nread a.bin")

    await sends("long.png", picture("red", (1080, 9000)))
    assert [image.size for image in opened(model.requests[-1])[1:]] == [(941, 1568)] * 5
    Image.new("I;16", (9, 9), 32768).save(grey := io.BytesIO(), "PNG")
    model.will(error(503, "provisioned capacity for images exceeded"))
    await sends("grey.png", grey.getvalue())
    assert opened(model.requests[-1])[-1].getpixel((0, 0)) == (127, 127, 127)


async def test_an_album_that_downloads_slowly_is_one_turn(gateway, model, telegram, ann):
    await gateway.start()
    answer, delays = telegram._answer, [0, 0, 1.5]  # the last outlasts the wait for more of it

    async def slowly(method, request):
        await asyncio.sleep(delays.pop(0) if method == "getFile" else 0)
        return await answer(method, request)

    telegram._answer = slowly
    ann.sends_photos(*map(picture, ("red", "green", "blue")))
    await ann.sees("You said")
    assert ([len(request.images) for request in model.requests], delays) == ([3], [])


async def test_a_voice_note_that_cannot_be_transcribed_says_why(gateway, model, ann):
    await gateway.start(defaults={"transcription_model": "main/whisper", "retries": 0})
    for heard, data, told in [
        (error(401), b"OggS", "the transcription model failed"),
        (error(400, "Invalid file format"), b"SILK", "its audio format"),
        (" ", b"OggS", "heard no words"),
        (None, bytes(6 << 20), "over 5 MB"),
    ]:
        model.hears = lambda data, heard=heard: heard
        ann.sends_voice(data)
        await ann.sees(told)
        await ann.sees("You said")

    await gateway.restart(defaults={"transcription_model": None, "whisper_model": "no-such-model"})
    for data, told in [
        (b"SILK", "its audio format"),
        (recording(), "the transcription model failed"),
    ]:
        ann.sends_voice(data)
        await ann.sees(told, timeout=60)
        await ann.sees("You said")
