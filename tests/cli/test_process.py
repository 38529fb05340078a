"""What only a real process shows: imports, signals, pipes and terminals."""

import os
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "sparsesop"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def test_help_loads_nothing_heavy():
    script = """if True:
        import sys
        from sparsesop.cli.app import COMMANDS, run
        codes = [run([c.__name__, "--help"]) for c in COMMANDS] + [run(["--help"]), run([])]
        heavy = {"numba", "sklearn", "scipy", "numpy", "fastapi"} & set(sys.modules)
        sys.exit(str((codes, heavy)) if any(codes) or heavy else 0)
    """
    done = subprocess.run([sys.executable, "-c", script], **PIPES)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--undirected" in done.stdout


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_call_that_never_returns_to_python(number):
    script = """if True:
        import hashlib
        from sparsesop.cli import interrupts
        with interrupts.prompt():
            print(flush=True)
            hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # minutes, without the GIL
    """
    with subprocess.Popen([sys.executable, "-c", script], **PIPES) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(number)
            assert process.wait(30) == 128 + number
            assert process.stderr.read() == "Interrupted.\n"
        finally:
            process.kill()


@posix
def test_a_closed_pipe_ends_the_command_silently():
    with subprocess.Popen([*COMMAND, "info", "example", "-q"], **PIPES) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@posix
def test_a_terminal_gets_a_bar_and_its_cursor_back():
    script = """if True:
        from sparsesop.cli import report
        with report.reporting(quiet=False):
            report.progress("[bold]Solving", 1, 4)
    """
    screen, line = os.openpty()
    subprocess.run([sys.executable, "-c", script], stderr=line, env=os.environ | {"TERM": "xterm"})
    shown = os.read(screen, 1 << 16).decode()
    os.close(line), os.close(screen)
    assert "[bold]Solving" in shown
    assert "25%" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")
