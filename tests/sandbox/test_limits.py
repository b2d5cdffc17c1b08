"""Runaway commands are stopped, and leave nothing behind."""

from pathlib import Path

from runtime.sandbox.job import Limits
from runtime.sandbox.launch import Sandbox
from runtime.web.guard import Guard
from runtime.workspace import Workspace

MB = 1 << 20
# It has no parent, no session in common with the shell, and a new id every moment.
ELUSIVE = "hop() { hop & }; (trap '' TERM HUP; setsid sleep 500 & hop) &> /dev/null"


def test_output_is_bounded(shell):
    ran = shell("echo first; yes")
    assert ran.reason == "it printed more than 1 MB"
    assert ran.output.startswith("first\ny\n")
    assert MB < len(ran.output) < 2 * MB


def test_time_is_bounded_and_nothing_outlives_a_command(shell):
    ran = shell(f"{ELUSIVE}; sleep 500", seconds=0.2)
    assert ran[1:] == (None, "it ran for more than 0.2 s")
    assert shell.survivors() == []
    ran = shell(f"{ELUSIVE}; cd $TMPDIR; mkdir -p a/b; chmod 0 a; pwd; exit 3")
    assert ran.status == 3
    assert shell.survivors() == []
    assert shell.kind == "bubblewrap" or not Path(ran.output.strip()).exists()


def test_processes_are_counted(shell):
    spawn = "for i in $(seq 100); do sleep 500 & echo $i; done"
    ran = shell(f"sh -c '{spawn}'", Limits(processes=12))
    *started, last = ran.output.splitlines()
    assert 6 <= len(started) < 12
    assert "fork" in last
    assert shell.survivors() == []


def test_memory_is_bounded_for_one_process_and_for_all(shell):
    hog = "python3 -Sc 'import time; x = b\"x\" * ({} << 20); time.sleep(500)'"
    ran = shell(
        f"{hog.format(100)}; for i in 1 2 3; do {hog.format(30)} & done; wait", Limits(64 * MB)
    )
    assert "MemoryError" in ran.output
    assert ran.reason == "it used more than 64 MB of memory"


def test_memory_counts_after_a_process_s_first_thread_has_ended(shell):
    (shell.own / "hog.py").write_text("""
import ctypes, mmap, threading, time
def hog():
    time.sleep(0.3)
    held = mmap.mmap(-1, 80 << 20)
    for _ in range(80):
        held.write(bytes(1 << 20))
    time.sleep(500)
threading.Thread(target=hog).start()
ctypes.CDLL(None).pthread_exit(None)
""")
    ran = shell("python3 -S hog.py", Limits(64 * MB), seconds=10)
    assert ran.reason == "it used more than 64 MB of memory"


def test_a_full_workspace_can_only_be_cleared(shell):
    fill = "mkdir -m 300 hidden; for i in 1 2 3; do head -c 1M /dev/zero > hidden/$i; done"
    ran = shell(f"{fill}; sleep 500", private_limit=2 * MB)
    assert "the workspace grew past 2 MB" in ran.reason
    ran = shell("echo more > more; rm -r hidden", private_limit=2 * MB)
    assert "File too large" in ran.output
    assert (ran.status, "workspace is full" in ran.reason) == (0, True)
    assert shell("echo more > more", private_limit=2 * MB) == ("", 0, "")


def test_files_without_a_name_are_bounded_too(shell):
    hide = 'for n in 3 4 5; do eval "exec $n> f"; rm f; head -c 2M /dev/zero >&$n; done'
    ran = shell(f"{hide}; sleep 500", Limits(file=MB))
    assert "File too large" in ran.output
    assert ran.reason == "its temporary files grew past 1 MB"


async def test_a_program_is_piped_to_and_counts_as_a_writer_while_it_runs(tmp_path):
    sandbox = Sandbox(["landlock"], Limits(), Guard())
    workspace = Workspace(tmp_path / "ann")
    program = await sandbox.start(
        ["sh", "-c", "read a; echo $a $B; cat"], workspace, env={"B": "b"}
    )
    program.stdin.write(b"a\n")
    assert await program.stdout.readline() == b"a b\n"
    assert sandbox.writers(workspace.root) == {workspace.private}
    assert sandbox.writers(tmp_path / "bob") == set()
    program.stdin.close()
    assert await program.wait() == (0, "")
    assert sandbox.writers(workspace.root) == set()
    missing = await sandbox.start(["no-such-program"], workspace)
    assert "could not start" in (await missing.wait()).reason
