"""Small files for tests."""

import io

from PIL import Image


def picture(colour, size=(32, 24), kind="PNG", **options):
    Image.new("RGB", size, colour).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()
