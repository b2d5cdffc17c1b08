"""Text and pictures, made from a `random.Random`."""

import io
import string

from PIL import Image

_HAN = [chr(code) for code in range(0x4E00, 0x5A00)]
_OTHER = [chr(code) for code in (*range(0x3041, 0x3094), *range(0xAC00, 0xAC80), 0x1F600, 0x20BB7)]
_MARKS = [
    "**{}**",
    "*{}*",
    "`{}`",
    "~~{}~~",
    "[{}](https://example.org/a_b?c=1&d=2)",
    "{}_id",
    "<{}>",
]


class Writer:
    """Made-up words in Latin letters, or in Chinese with some kana, Hangul and emoji."""

    def __init__(self, chance, cjk=False):
        self.chance, self.cjk = chance, cjk
        self.space, self.stop = ("", "。") if cjk else (" ", ". ")

    def word(self):
        chance = self.chance
        if not self.cjk:
            return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9)))
        letters = _HAN if chance.random() < 0.9 else _OTHER
        return "".join(chance.choices(letters, k=chance.randint(1, 3)))

    def words(self, count):
        return self.space.join(self.word() for _ in range(count))

    def prose(self, characters):
        lines, size = [], 0
        while size < characters:
            lines.append(self.words(self.chance.randint(4, 16)) + self.stop.strip())
            size += len(lines[-1]) + 1
        return "\n".join(lines)

    def tokens(self, count):
        """Markdown, cut as a model would. Each kind of block comes once before any comes again."""
        kinds, found = [self._paragraph, self._list, self._table, self._code, self._quote], []
        while len(found) < count:
            for kind in self.chance.sample(kinds, len(kinds)):
                text, start = kind() + "\n\n", 0
                while start < len(text) and len(found) < count:
                    end = start + self.chance.randint(1, 2 if self.cjk else 7)
                    found.append(text[start:end])
                    start = end
        return found

    def _phrase(self, most):
        def marked():
            mark = self.chance.choice(_MARKS) if self.chance.random() < 0.1 else "{}"
            return mark.format(self.word())

        return self.space.join(marked() for _ in range(self.chance.randint(most // 2, most)))

    def _some(self, least, most):
        return range(self.chance.randint(least, most))

    def _paragraph(self):
        sentences = (self._phrase(16) + self.stop for _ in self._some(2, 5))
        return f"## {self.words(3)}\n\n{''.join(sentences)}"

    def _list(self):
        lines = []
        for number in self._some(3, 6):
            lines.append(f"{number + 1}. {self._phrase(8)}")
            lines += [f"   - {self._phrase(6)}" for _ in self._some(0, 2)]
        return "\n".join(lines)

    def _table(self):
        columns = self._some(2, 5)
        rows = [[self._phrase(2) for _ in columns] for _ in self._some(4, 10)]
        rows.insert(1, ["---" for _ in columns])
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def _code(self):
        lines = (f"    {self.word()} = f(a[{n}] * 2, '{self.word()}')" for n in self._some(4, 14))
        return "\n".join(["```python", "def main(*a):", *lines, "```"])

    def _quote(self):
        return f"> {self._phrase(20)}"


def photo(chance, pixels):
    """A JPEG with about as much detail as a photograph."""
    width = int((pixels * 4 / 3) ** 0.5)
    size, coarse = (width, pixels // width), (width // 8, pixels // width // 8)
    noise = Image.frombytes("RGB", coarse, chance.randbytes(3 * coarse[0] * coarse[1]))
    noise.resize(size, Image.Resampling.BILINEAR).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()
