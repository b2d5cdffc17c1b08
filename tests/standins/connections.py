"""Calendar feeds, and a vault that is also on somebody's phone."""

import os
import subprocess


def event(summary, *lines, uid=None):
    return "\n".join(["BEGIN:VEVENT", f"UID:{uid or summary}", f"SUMMARY:{summary}", *lines]) + (
        "\nEND:VEVENT"
    )


def calendar(*parts):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Test//EN", *parts, "END:VCALENDAR", ""]
    return "\n".join(lines).replace("\n", "\r\n")


def git(folder, *arguments):
    who = ["-c", "user.name=Olga", "-c", "user.email=olga@example.org"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *who, "-c", "core.quotePath=false", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def save(folder, notes):
    """None deletes a note."""
    for name, text in notes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_bytes(text.encode())


def notes_in(folder):
    files = (path for path in folder.rglob("*.md") if ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in files}


class Devices:
    """A bare repository and two clones: the gateway's `vault`, and a `phone`."""

    def __init__(self, folder, notes=None):
        self.remote, self.phone, self.vault = (folder / n for n in ("remote", "phone", "vault"))
        git(folder, "init", "--bare", "--initial-branch=main", "--template=", "remote")
        git(folder, "clone", "--template=", "remote", "phone")
        if notes:
            self.phone_saves(notes)
        git(folder, "clone", "--template=", "remote", "vault")

    def phone_saves(self, notes):
        self.on_phone()
        save(self.phone, notes)
        git(self.phone, "add", "--all")
        git(self.phone, "commit", "--allow-empty", "--message=From the phone")
        git(self.phone, "push", "origin", "HEAD:main")

    def on_phone(self):
        if git(self.remote, "branch"):
            git(self.phone, "pull", "--ff-only", "origin", "main")
        return notes_in(self.phone)
