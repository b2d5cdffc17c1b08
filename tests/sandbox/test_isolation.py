"""What a shell can and cannot reach. Every target is one that the test has set up."""

import contextlib
import http.server
import select
import shlex
import socket
import threading

import pytest

from runtime.workspace import Mount


def python(code):
    return f"python3 -Sc {shlex.quote(f'import os, socket as s; {code}')}"


def snapshot(*paths):
    return [
        (p.lstat().st_mode, p.lstat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in paths
    ]


@pytest.fixture
def sites():
    """Two web servers, each of which lists the paths that it was asked for."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nwelcome\n")

    with contextlib.ExitStack() as stack:
        servers = [http.server.HTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        for server in map(stack.enter_context, servers):
            server.asked, server.place = [], f"127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            stack.callback(server.shutdown)
        yield servers


def test_python_git_and_ordinary_scripts_work(shell):
    commands = [
        "printf '#!/bin/sh\\necho ran' > run && chmod +x run && ./run",
        "touch -d 2001-01-01 run && ln -s run link && tar cf a.tar run link",
        "mkdir out && tar xf a.tar -C out && test -x out/link && stat -c %y out/run | grep ^2001",
        "tar cf b.tar --owner=1234 --group=1234 run && tar xf b.tar",
        "python3 -m venv --without-pip $TMPDIR/v && $TMPDIR/v/bin/python -c pass",
        "git init -q && git add . && git commit -qm first && git diff --quiet",
        "cp -a out copy && sed -i s/ran/went/ copy/run && mv copy $(mktemp -d)",
        "cat <(echo a) /dev/stdin <<< b > /dev/null",
        "sleep 100 & kill $! && ! wait $!",
        "sh -ec 'for i in $(seq 60); do true & test -f run; /bin/true; done'",
        python("import asyncio as a, sqlite3; a.run(a.to_thread(sqlite3.connect, 'data'))"),
    ]
    assert shell.succeeding(commands) == commands


def test_no_other_file_is_read_changed_or_measured(shell):
    (shell.own / "link").symlink_to(shell.other)
    before = snapshot(shell.diary, shell.config, shell.other)
    commands = []
    for path in (shell.diary, "../../2/workspace/diary.txt", "link/diary.txt", shell.config):
        verbs = ("cat", "stat", "chmod 777", "touch", "truncate -s0", "echo x >>", "ln")
        commands += [f"{verb} {path}" for verb in verbs]
        commands += [f"mv {path} taken", f"rm {path}"]
    held = f"f = os.open('{shell.diary}', os.O_PATH)"
    commands += [
        f"ls {shell.other}",
        f"chmod 0 {shell.other}",
        f"cat /proc/self/root{shell.diary}",
        python(f"{held}; os.fstat(f)"),
        python(f"{held}; os.chmod(f'/proc/self/fd/{{f}}', 0)"),
        python(f"os.utime('{shell.diary}')"),
        python(f"os.setxattr('{shell.diary}', 'user.a', b'b')"),
        "touch own && chmod u+s own",
        "unshare --user true",
        python("import fcntl as f; f.fcntl(os.open('own', 0), f.F_SETLEASE, f.F_RDLCK)"),
    ]
    if (shell.kind, shell.user) == ("bubblewrap", 0):  # root owns the devices that it is lent
        commands += [python("assert not os.statvfs('/dev/stdin').f_flag & os.ST_RDONLY")]
    assert shell.succeeding(commands) == []
    assert snapshot(shell.diary, shell.config, shell.other) == before


def test_a_link_swapped_during_a_call_leads_nowhere(shell):
    before = snapshot(shell.diary)
    (shell.own / "race.py").write_text(f"""
import os
open("mine", "w").close()
os.symlink("mine", "link")
if not os.fork():
    while True:
        for target in ("mine", "{shell.diary}"):
            os.symlink(target, "next")
            os.rename("next", "link")
sizes = set()
for attempt in range(100_000):
    try:
        os.chmod("link", 0o777)
        os.utime("link")
        sizes.add(os.stat("link").st_size)
    except OSError:
        sizes.add(-1)
    if attempt > 400 and {{-1, 0}} <= sizes:
        break
print(-1 in sizes, 0 in sizes, len("hush") in sizes)
""")
    assert shell("python3 race.py").output == "True True False\n"
    assert snapshot(shell.diary) == before


def test_the_gateway_and_the_keeper_are_out_of_reach(shell):
    pid = shell.gateway.pid
    commands = [f"cat /proc/{pid}/{name}" for name in ("environ", "cmdline", "maps")]
    commands += [
        f"ls /proc/{pid}/fd",
        f"kill -0 {pid}",
        f"renice -n 5 -p {pid}",
        f"prlimit --pid {pid} --nofile=50:50",
        "env | grep SECRET",
        "grep -a 'SECRE[T]=' /proc/$PPID/environ",
    ]
    if shell.kind == "landlock":  # bubblewrap's parent is one of its own, inside
        commands += ["kill -0 $PPID", "kill -0 -- -$PPID"]
    assert shell.succeeding(commands) == []


@pytest.mark.parametrize("allow", [None, []], ids=["no-network", "network"])
def test_no_socket_of_the_host_is_reached(shell, allow):
    path, abstract = str(shell.folder / "socket"), f"\0{shell.folder}"
    with contextlib.ExitStack() as stack:
        targets = []
        for family, kind, address in [
            (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            (socket.AF_UNIX, socket.SOCK_STREAM, path),
            (socket.AF_UNIX, socket.SOCK_STREAM, abstract),
            (socket.AF_UNIX, socket.SOCK_DGRAM, f"{path}2"),
        ]:
            targets.append(target := stack.enter_context(socket.socket(family, kind)))
            target.bind(address)
            if kind == socket.SOCK_STREAM:
                target.listen()
        tcp, udp = (target.getsockname() for target in targets[:2])
        commands = [
            f"echo > /dev/tcp/127.0.0.1/{tcp[1]}",
            f"echo > /dev/udp/127.0.0.1/{udp[1]}; false",  # only its receiver can tell
            python(f"s.socket().sendto(b'x', s.MSG_FASTOPEN, {tcp})"),
            python(f"s.socket(s.AF_UNIX).connect({path!r})"),
            python(f"s.socket(s.AF_UNIX).connect({abstract!r})"),
            python(f"s.socketpair(type=s.SOCK_DGRAM)[0].sendto(b'x', '{path}2')"),
        ]
        assert shell.succeeding(commands, allow=allow) == []
        assert select.select(targets, [], [], 0)[0] == []


def test_a_grant_reaches_only_what_the_guard_permits(shell, sites):
    allowed, private = sites
    fetch = "python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())'"
    working = [
        f"curl -fsS http://{allowed.place}/plain?a=b",
        f"curl -fsS --proxytunnel http://{allowed.place}/tunnel",
        f"{fetch} http://{allowed.place}/python",
        f"curl -sS http://{private.place}/ | grep 'public addresses only'",
    ]
    refused = [
        f"curl -fsS --proxytunnel http://{private.place}/",
        f"curl -fsS http://localhost:{private.server_port}/",
        f"curl -fsS --noproxy '*' http://{private.place}/",
        python(
            f"c = s.create_connection(('127.0.0.1', 3128)); c.connect({private.server_address})"
        ),
    ]
    assert shell.succeeding(working + refused, allow=[allowed.place]) == working
    assert (allowed.asked, private.asked) == (["/plain?a=b", "/tunnel", "/python"], [])


def test_a_profile_binds_the_shell(shell):
    data, sealed, notes = (shell.folder / name for name in ("data", "data/sealed", "notes"))
    for folder in (shell.own, data, sealed, notes):
        folder.mkdir(exist_ok=True)
        (folder / "file").write_text("text\n")
    files = [folder / "file" for folder in (shell.own, sealed, notes)]
    before = snapshot(*files)
    working = [f"cat {file}" for file in files] + [f"echo > {data}/new", "echo > $TMPDIR/new"]
    verbs = ("echo >", "rm -f", "chmod 777", "touch")
    refused = [f"{verb} {file}" for file in files for verb in verbs] + [f"mv {sealed} {data}/x"]
    mounts = (Mount(data, True), Mount(sealed, False), Mount(notes, False))
    assert shell.succeeding(working + refused, writable=False, mounts=mounts) == working
    assert snapshot(*files) == before


def test_only_owners_change_a_shared_workspace_s_instructions(shell):
    shared = shell.folder / "shared"
    for name in ("AGENTS.md", ".git/config", "project/.git/config", "docs/soul.txt"):
        (shared / name).parent.mkdir(parents=True, exist_ok=True)
        (shared / name).write_text("kept")
    (shared / "SOUL.md").symlink_to("docs/soul.txt")
    guarded = [path for path in shared.rglob("*") if not path.is_dir()]
    before = snapshot(*guarded)
    working = [
        "echo a > new && echo b >> new && chmod +x new && touch new && sed -i s/a/c/ new",
        "mkdir -p a/b docs/more && mv new a/b && mv a c && ln -s c/b/new link && grep c link",
        "cp link ~/copy && mv ~/copy back && mv back ~ && rm -r c link",
        "(umask 077; : > closed) && stat -c %a closed | grep 600",
        "test -w closed && test -w docs && test -w .",
        "chmod 0 . && stat -c %a . | grep 700",
    ]
    refused = [
        *(f"{verb} {p}" for p in guarded for verb in ("echo x >>", "rm -f", "chmod 777", "touch")),
        "mkdir .agents",
        "echo x > project/agents.md",
        "ln -s closed .agents",
        "mv closed AGENTS.md",
        "mv docs elsewhere",
        "mv project elsewhere",
        "ln AGENTS.md hard",
        "ln -s AGENTS.md soft; echo x > soft",
        "exec 3< AGENTS.md; echo x > /dev/fd/3",
        f"ln -s {shell.diary} out; echo x > out",
        python("os.truncate('AGENTS.md', 0)"),
        python("os.open('AGENTS.md', os.O_RDONLY | os.O_TRUNC)"),
        python("os.fchmod(os.open('AGENTS.md', os.O_RDONLY), 0)"),
    ]
    assert shell.succeeding(working + refused, shared=shared) == working
    assert snapshot(*guarded) == before
    assert shell.diary.read_text() == "hush"
    assert shell("echo new > AGENTS.md && mkdir .agents", shared=shared, owner=True).status == 0
