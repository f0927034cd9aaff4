import io
import time

from scsl_cli.cli import progress
from scsl_cli.cli.output import feedback_on_stderr
from scsl_cli.common.feedback import count_down

NAMES = ["cca", "cca", "pls", "blm", "scm", "scsl"]


def test_a_log_says_what_is_left_once_for_each_change(monkeypatch, caplog):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0.001)

    def finished():
        for count, name in enumerate(NAMES, 1):
            while len(caplog.messages) < count:
                time.sleep(0.001)
            yield name

    with feedback_on_stderr():
        count_down(finished(), "training", NAMES)
    assert [line.split(" done")[0] for line in caplog.messages] == [
        f"training: {done} of 6" for done in range(6)
    ]
    assert caplog.messages[1].endswith("left: cca, pls, blm and 2 more")
    assert caplog.messages[4].endswith("left: scm, scsl")


def test_a_short_run_logs_nothing(caplog):
    with feedback_on_stderr():
        count_down(iter(NAMES), "training", NAMES)
    assert not caplog.messages


def test_a_terminal_shows_what_is_left_beside_the_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr("sys.stderr", screen := Terminal())
    with feedback_on_stderr():
        count_down(iter(NAMES), "training", NAMES)
    assert "left: cca, pls, blm and 2 more" in screen.getvalue()
