"""One `[mcp.NAME]` table."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import ConfigDict, Field, model_validator

from channels.settings import Section, WebAddress
from gateway.config.permissions import OWNERS, Audience

_Effect = Literal["read", "workspace", "outside"]

_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|cookie|(^|_)(pat|pass)$", re.I)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}")
_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


class McpServer(Section):
    model_config = ConfigDict(str_strip_whitespace=False)  # an argument is passed as written

    command: str = ""
    """A program that speaks MCP on its standard input and output."""
    args: tuple[str, ...] = ()
    """The program's arguments."""
    env: dict[str, str] = Field(default_factory=dict)
    """The program's variables. It inherits none of the gateway's secrets."""
    cwd: str = ""
    """The program's folder, relative to the home."""
    sandbox: bool = False
    """Run it once for each peer, in that peer's sandbox."""
    read: tuple[str, ...] = ()
    """Folders that it may also read in the sandbox."""
    url: WebAddress | None = None
    """A streamable HTTP server, in place of `command`."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Sent with each request to `url`."""
    proxy: str = ""
    """For `url`. Default: the system's. `""` for none."""

    allow: Audience = OWNERS
    """Who has it: `owners`, `members`, `"*"` or ids such as `telegram:1234`."""
    effect: _Effect = "outside"
    """Of all its tools, which decides approval."""
    effects: dict[str, _Effect] = Field(default_factory=dict)
    """The same for single tools, by the server's names for them."""
    trust_hints: bool = False
    """Take a tool as `read` when the server says that it only reads."""
    forms: bool = True
    """Let the server ask people for input."""
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 120
    """Seconds for a call, not counting time spent on a form."""
    max_sessions: Annotated[int, Field(ge=2)] = 16
    """Processes or connections at once."""

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if bool(self.command.strip()) == bool(self.url):
            raise ValueError("needs either `command` or `url`")
        others = ("args", "env", "cwd", "sandbox") if self.url else ("headers",)
        if stray := [key for key in others if getattr(self, key)]:
            raise ValueError(f"`{stray[0]}` does not go with `{'url' if self.url else 'command'}`")
        if self.sandbox and self.cwd:
            raise ValueError("`cwd` does not go with `sandbox`, which starts in the workspace")
        if self.sandbox and self.trust_hints:
            raise ValueError("a peer can sway a sandboxed server's hints; use `effects`")
        if self.read and not self.sandbox:
            raise ValueError("`read` needs `sandbox = true`")
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{value.strip()}", re.ASCII):
                raise ValueError(f"the header {name!r} must be one line of ASCII")
        return self

    def effect_of(self, tool: str, hinted_read_only: bool) -> _Effect:
        trusted = self.trust_hints and hinted_read_only
        return self.effects.get(tool, "read" if trusted else self.effect)

    def secrets(self) -> list[str]:
        """Not every value: hiding a folder or a time zone would mangle the server's answers."""
        url = urlsplit(self.url or "")
        named = [*self.env.items(), *self.headers.items(), *parse_qsl(url.query)]
        named += [("", part) for part in url.path.split("/")] + [("", self.url or "")]
        named.append(("", self.proxy))
        for before, word in zip(("", *self.args), self.args, strict=False):
            name, _, value = word.partition("=")
            named += [(before if re.fullmatch(r"-[\w-]+", before) else "", word), (name, value)]
            if header := re.fullmatch(r"([\w-]+): *(.+)", value if word[:1] == "-" else word):
                named.append((header[1], header[2]))
        found = []
        for name, value in named:
            found += _PASSWORD.findall(value)
            if _RANDOM.fullmatch(value) or (_SECRET_NAME.search(name) and value[:1] not in "/~"):
                found += [value.strip(), value.strip().rpartition(" ")[2]]  # "Bearer ..."
        return found
