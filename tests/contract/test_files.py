"""Files go in and out on every platform."""

from tests.standins.media import picture
from tests.standins.models import call, reply, say


async def test_a_file_comes_in_and_goes_out(gateway, model, ann):
    data = bytes(range(256)) * 400
    model.will(call("send_file", path="uploads/菜单 v1.bin"), say("Here"))
    await gateway.start()
    ann.sends_file("菜单 v1.bin", data)
    await ann.sees("Here")
    [file] = [message.file for message in ann.replies() if message.file]
    assert (file.name, file.data) == ("菜单 v1.bin", data)

    ann.sends_file("film.mkv", bytes(51 << 20))
    await ann.sees("I could not save film.mkv: the limit here is")


async def test_photos_are_one_turn_and_media_goes_out_natively(gateway, model, platform, ann):
    photos = [picture(colour) for colour in ("red", "green", "blue")]
    await gateway.start()
    ann.sends_photos(*photos)
    await ann.sees("You said")
    assert [len(request.images) for request in model.requests] == [3]
    assert sorted(path.read_bytes() for path in gateway.files()) == sorted(photos)

    folder = gateway.files()[0].parents[1]
    for name, kind in {"a.png": "image", "a.mp3": "audio", "a.mp4": "video"}.items():
        (folder / name).write_bytes(photos[0])
        model.will(reply(calls=[call("send_file", path=name)]), say(f"Sent {name}"))
        ann.says("send")
        await ann.sees(f"Sent {name}")
        sent = ann.replies(lambda message: message.file)[-1].file
        assert (sent.kind, sent.data) == (kind if kind in platform.media else "document", photos[0])


async def test_a_voice_note_is_transcribed(gateway, ann):
    await gateway.start(defaults={"transcription_model": "main/whisper"})
    ann.sends_voice(b"OggS some audio")
    await ann.sees("You said: Heard OggS some audio")
    assert [path.read_bytes() for path in gateway.files()] == [b"OggS some audio"]
