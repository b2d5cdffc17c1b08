"""The tools with which an agent finds roles, and makes its peer's own."""

import contextlib
import re
from dataclasses import replace
from typing import Annotated

from pydantic.json_schema import SkipJsonSchema

from channels.catalogue import Problem, shorten
from channels.forms.answers import fold
from gateway import scope
from gateway.kits.arguments import lenient_list
from gateway.kits.kit import ChatContext
from gateway.store import roles
from runtime.roles import Role, as_file, role_files
from runtime.tools.tool import Plan, ToolError, in_thread, tool
from runtime.workspace import Workspace

# Not a number, which `/role` takes as a place in its list.
_NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
# Words, and pairs of characters in scripts that have no spaces.
_TERM = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W_\u3040-\u9fff]{2,})")
_LISTED = 10
_MAX_PROMPT = 10_000  # characters


def usable(context: ChatContext, given: str) -> str:
    """The name of the role that a model means. Raises `ToolError`. Blocks."""
    names = scope.role_names(context.home, context.seat)
    name = given if given in names else next((n for n in names if fold(n) == fold(given)), None)
    if name is None:
        known = shorten(", ".join(names), 500) or "none"
        raise ToolError(f"There is no role {shorten(given, 60)!r}. The roles: {known}.")
    try:
        scope.role_of(context.shop, context.seat, name)
    except Problem as problem:
        raise ToolError(problem.in_english) from None
    return name


@tool("read", repeatable=True)
async def find_roles(context: ChatContext, query: str = "") -> str:
    """Search roles for spawn_agent."""
    uses = await context.shop.database.read(roles.uses, context.seat.peer.id)
    return await in_thread(lambda: _search(context, query, uses))


def _search(context: ChatContext, query: str, uses: dict[str, int]) -> str:
    found: dict[str, Role] = {}
    for name in scope.role_names(context.home, context.seat):
        with contextlib.suppress(Problem):
            found[name] = scope.role_of(context.shop, context.seat, name) or Role("")
    if not found:
        return "There are no roles yet."
    terms = {pair or word for pair, word in _TERM.findall(query[:200].casefold())}

    def fit(name: str) -> int:
        summary, prompt = f"{name} {found[name].description}".casefold(), found[name].prompt
        prompt = prompt[:_MAX_PROMPT].casefold()
        return sum(3 if term in summary else term in prompt for term in terms)

    fits = {name: fit(name) for name in found}
    matching = [name for name in found if fits[name]]
    ranked = sorted(matching or found, key=lambda name: (-fits[name], -uses.get(name, 0)))
    lines = ["None matches. The most used:"] if terms and not matching else []
    for name in ranked[:_LISTED]:
        about = shorten(found[name].description or found[name].prompt, 200)
        lines.append(f"{name} (uses: {uses.get(name, 0)}): {about}")
    if len(ranked) > _LISTED:
        lines.append(f"And {len(ranked) - _LISTED} more.")
    return "\n".join(lines)


# It changes what the peer has, but no file that a checkpoint would hold.
@tool("workspace", repeatable=True, planner=lambda context, arguments: Plan("workspace", True))
def create_role(
    context: ChatContext,
    name: str,
    description: str,
    prompt: str,
    tools: Annotated[list[str] | SkipJsonSchema[None], lenient_list(r"[^\w-]")] = None,
    model: str = "",
) -> str:
    """Save or replace a role. An empty prompt deletes it."""
    seat, name = context.seat, fold(name)
    if not _NAME.fullmatch(name):
        raise ToolError("A name is a letter, then up to 39 letters, digits, - or _.")
    if name in (scope.DEFAULT, "默认", *map(fold, role_files(context.home.roles))):
        raise ToolError(f"The name {name} is the operator's. Choose another.")
    folder = scope.own_roles(context.home, seat.peer.id)
    if not prompt.strip():
        if name in (seat.peer.role, context.conversation.role):
            raise ToolError(f"{name} is in use. The person must first choose another with /role.")
        (folder / f"{name}.md").unlink(missing_ok=True)
        context.on_commit(lambda tx: roles.forget(tx, seat.peer.id, name))
        return f"There is now no role {name}."
    try:
        data = as_file(_role(context, description, prompt, tools, model))
    except ValueError:
        raise ToolError(
            "The description or the prompt holds a character that is not text."
        ) from None
    with Workspace(folder).locked("."):
        others, most = role_files(folder).keys() - {name}, seat.config.delegation.max_roles
        if len(others) >= most:
            raise ToolError(f"A chat can have {most} roles of its own. Replace or delete one.")
        Workspace(folder).write(f"{name}.md", data)
    return f"Saved {name}. Use it with spawn_agent; the person can choose it with /role."


def _role(
    context: ChatContext, description: str, prompt: str, tools: list[str] | None, model: str
) -> Role:
    known, offered = context.shop.tool_names, context.seat.config.offered_models
    if len(prompt) > _MAX_PROMPT:
        raise ToolError(f"A prompt can have {_MAX_PROMPT:,} characters.")
    if model and model not in offered:
        raise ToolError(f"Leave out `model`, or choose from: {', '.join(offered)}.")
    if unknown := set(tools or ()) - known:
        raise ToolError(
            f"`tools` cannot list {shorten(min(unknown), 80)}. For skills and MCP, leave it out."
        )
    role = Role(prompt.strip(), shorten(description, 200), model)
    if tools is not None:
        role = replace(role, tools=frozenset(tools), skills=frozenset(), mcp=frozenset())
    if context.role:  # or an agent could rewrite its own role to get more
        role = role.within(context.role)
    return replace(role, tools=role.tools and role.tools & known)
