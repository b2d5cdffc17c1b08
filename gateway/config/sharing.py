"""Which folders the configuration may open to peers."""

import itertools
import os
from collections.abc import Collection
from pathlib import Path

from gateway.config.model import Config
from gateway.home import Home
from runtime.sandbox.job import SYSTEM

_PRIVATE_FOLDERS = ("peers", "roles", "scripts", "backups")


def _real(home: Home, given: str) -> Path:
    return (home.path / os.path.expanduser(given)).resolve()  # noqa: PTH111 - "~nobody" stays a name


def shared_folder(home: Home, given: str, key: str) -> Path:
    path = _real(home, given)
    # The home's own files, such as `.env` and the admin token, may be links to elsewhere.
    files = [each for each in home.path.glob("*") if each.is_symlink() and not each.is_dir()]
    private = [home.path / name for name in _PRIVATE_FOLDERS]
    private += [home.cluster] if home.token else []
    private += [Path(os.path.realpath(each)) for each in (*private, *files)]
    if any(path.is_relative_to(each) or each.is_relative_to(path) for each in private):
        raise ValueError(f"{key}: sharing {path} would expose the gateway's own data")
    if not path.is_dir():
        raise ValueError(f"{key}: {path} is not a folder")
    return path


def check_secrets(home: Home, config: Config, files: Collection[Path]) -> None:
    folders = [(f"workspaces[{n}].path", w.path) for n, w in enumerate(config.workspaces, 1)]
    for name, profile in config.profiles.items():
        folders += [(f"profiles.{name}", folder) for folder in profile.read | profile.write]
    given = [(f"mcp.{name}.read", at) for name, server in config.mcp.items() for at in server.read]
    if vault := config.connections.vault:
        given.append(("connections.vault.path", vault.path))
    folders += [(key, _real(home, path)) for key, path in given]
    for file in files if config.sandbox.kind != "off" else ():
        if any(file.resolve().is_relative_to(folder) for folder in SYSTEM):
            raise ValueError(f"every terminal command could read the secret in {file}; move it")
    for (key, folder), file in itertools.product(folders, files):
        # Whoever can replace a link there could have any file read as the secret.
        places = (file.resolve(), file.parent.resolve())
        if any(place.is_relative_to(folder) for place in places):
            raise ValueError(f"{key}: sharing {folder} would expose the secret in {file}")


def check_sharing(config: Config) -> None:
    writable = {folder for profile in config.profiles.values() for folder in profile.write}
    for inner, outer in itertools.permutations(writable, 2):
        if inner.is_relative_to(outer):  # each has its own checkpoints, which would disagree
            raise ValueError(f"profiles: the `write` folder {inner} is inside another, {outer}")
    for name, profile in config.profiles.items():
        for folder, shared in itertools.product(profile.read | profile.write, config.workspaces):
            if folder.is_relative_to(shared.path) or shared.path.is_relative_to(folder):
                raise ValueError(
                    f"profiles.{name}: {folder} overlaps the workspace {shared.name}, "
                    "and would get round its `allow` and its owners-only files"
                )
