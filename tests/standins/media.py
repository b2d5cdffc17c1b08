"""Small files for tests."""

import io
import wave

from PIL import Image


def picture(colour, size=(32, 24), kind="PNG", **options):
    Image.new("RGB", size, colour).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def pdf(*pages):
    """Each page is a text, of one line or several."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        lines = " 0 -12 Td ".join(f"({line}) Tj" for line in text.split("\n"))
        stream, after = f"BT /F 9 Tf 20 700 Td {lines} ET", len(objects) + 2
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {after} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def recording():
    """A tenth of a second of silence."""
    with wave.open(buffer := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(3200))
    return buffer.getvalue()
