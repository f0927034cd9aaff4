"""A Python process that runs one task at a time, and ends with its parent.

`multiprocessing` does not serve. Its children run the caller's script again, a Dask worker may
not have any, and those of joblib cannot start a PyTorch `DataLoader`.
"""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any, Self, TypeVar

from scsl_cli.common.errors import InputError, OwnCodeError
from scsl_cli.common.feedback import held_notes, note

T = TypeVar("T")

EXIT_SECONDS = 10  # for a user's loggers and open files to finish
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    f"from {__name__} import serve; serve()"
)


class Process:
    """A child process, together with any that it starts. Tasks and results travel as pickles.

    Args:
        folder: Its working directory; by default, this process's.
        variables: Environment variables to set, unless the user has set them.
    """

    def __init__(self, folder: Path | None = None, variables: Mapping[str, str] = {}) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"a worker cannot see the folder {folder}. Put it on shared storage.")
        watched, self._lifeline = os.pipe()
        self._child: Any = subprocess.Popen(
            [sys.executable, "-c", _START, *(str(Path(entry).absolute()) for entry in sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env={"PYTHONHASHSEED": "0", **variables, **os.environ},
            start_new_session=True,
            pass_fds=[watched] if sys.platform == "linux" else [],
        )
        _kill_when_closed(watched, self._child.pid)
        os.close(watched)
        self.is_ready = True  # false while it owes a reply, and so for good once it has died
        self._reaper = Thread(target=self._reap, daemon=True)
        self._reaper.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self.close(gently=error_type is None)

    def call(self, task: Callable[..., T], *arguments: Any) -> T:
        """Run a task in the process, pass on its notes, and return or raise what it did."""
        self.is_ready = False
        try:
            _send(self._child.stdin, (task, arguments))
            reply = pickle.load(self._child.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise OwnCodeError(_cause_of_death(self._child.wait())) from None
        self.is_ready = True
        result, error, notes = pickle.loads(reply)
        for message in notes:
            note(message)
        if error is not None:
            raise error
        return result

    def kill(self) -> None:
        """Kill the process from any thread. A `call` that is waiting for it then raises."""
        self._child.kill()

    def close(self, gently: bool = True) -> None:
        """End the process. `gently` first lets an idle one exit as a Python program does."""
        if gently:
            with suppress(BrokenPipeError):
                _send(self._child.stdin, None)
            self._reaper.join(EXIT_SECONDS)
        self.kill()
        self._reaper.join()
        with suppress(BrokenPipeError):
            self._child.stdin.close()
        self._child.stdout.close()

    def _reap(self) -> None:
        """Wait for the child, then end its own children, which may hold its pipes open."""
        self._child.wait()
        _kill_group(self._child.pid)
        os.close(self._lifeline)


def serve() -> None:
    """Run the parent's tasks until it has no more. This is the child's main program."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever it prints, from any language, stays out of the tables
    sys.stdout = sys.stderr
    waiting: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    while request := pickle.loads(waiting.get()):
        task, arguments = request
        result = failure = None
        with held_notes() as notes:
            try:
                result = task(*arguments)
            except Exception as error:
                error.add_note(traceback.format_exc())  # a traceback cannot be pickled
                failure = error
        _send(replies, (result, failure, notes))


def _listen(requests: IO[bytes], waiting: SimpleQueue[bytes]) -> None:
    """Queue the parent's requests. The pipe closes when it dies, and so ends this process."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            waiting.put(pickle.load(requests))
    _kill_group(os.getpid())
    os._exit(1)


def _kill_when_closed(pipe: int, group: int) -> None:
    """Have Linux kill the group once the pipe's writer is gone.

    `_listen` needs the interpreter's lock, which a solver may hold for minutes.
    """
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETOWN, -group)
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _send(pipe: IO[bytes], message: object) -> None:
    """Pickle it twice, so that it arrives whole before anything that it names is imported."""
    pickle.dump(pickle.dumps(message), pipe)
    pipe.flush()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}."
    hint = ", as happens when the memory runs out" if status == -signal.SIGKILL else ""
    return f"its process was ended by signal {-status} ({signal.strsignal(-status)}){hint}."
