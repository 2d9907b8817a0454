"""New interpreters for the tests, forked from one that has already imported the libraries.

The tests start thousands, and each would spend a second or two on imports. A forked one is a true
child of its caller, with its own pipes, folder, environment and process group, so `subprocess`
works on it as ever. Whatever a fork could not imitate gets a real start, and so does every process
of a test that uses the fixture `no_shortcuts`. This needs Linux.
"""

import atexit
import ctypes
import gc
import importlib
import os
import pickle
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType

CHECKOUT = str(Path(__file__).resolve().parents[1])
# No library reads these while it is imported.
READ_LATER = (
    *("TMP", "TEMP", "PYTEST_", "BENCH_", "OCL_ICD_", "POCL_", "OCLGRIND_", "PYOPENCL_HOME"),
    *("CC", "CFLAGS", "PATH", "COLUMNS", "LINES", "PYTHONUTF8", "PYTHONPATH", "NUMBA_DISABLE_JIT"),
)
# A worker imports the module of any test whose function it is sent.
LOADED_LATE = (
    *("pytest", "hypothesis"),
    *("charset_normalizer", "scipy.sparse", "matplotlib.backends.backend_svg"),
)
SELDOM_LOADED = ("cuda", "nvrtc", "cluster", "setup", "__main__")
ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
LONGEST_REQUEST = 1 << 17
REAL_START = getattr(subprocess, "_fork_exec", None)


def surroundings(environment):
    early = {k: v for k, v in environment.items() if not k.startswith(READ_LATER)}
    return early, os.sched_getaffinity(0)


def search_path(environment):
    return list(filter(None, environment.get("PYTHONPATH", "").split(os.pathsep)))


class Forker:
    """Stands in for the function with which `subprocess` starts a program."""

    def __init__(self, connect, usual, folders):
        self.connect, self.usual, self.folders = connect, usual, folders
        self.lock, self.owner = threading.Lock(), os.getpid()

    def __call__(self, *call):
        words, _, _, kept, folder, variables, stdin, _, _, stdout, _, stderr = call[:12]
        session, group, before_start = call[15], call[16], call[21]
        words = list(map(os.fsdecode, words))
        environment = dict(os.environ)
        if variables is not None:
            environment = dict(os.fsdecode(each).split("=", 1) for each in variables)
        if kept[1:] or before_start or not self.can_imitate(words, environment):
            return REAL_START(*call)
        folder = os.fsdecode(Path(folder or ".").absolute())
        request = pickle.dumps((words[1:], environment, folder, session, group, os.getpgrp()))
        streams = [n if fd < 0 else fd for n, fd in enumerate((stdin, stdout, stderr))]
        with self.lock:
            ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1)
            try:
                socket.send_fds(server := self.connect(), [request], streams)
                return int(server.recv(32))
            finally:
                ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 0)

    def can_imitate(self, words, environment):
        return (
            words[0] == sys.executable
            and (words[1:2] in (["-P"], ["script.py"]) or words[1:3] == ["-m", "bench"])
            and os.getpid() == self.owner
            and surroundings(environment) == self.usual
            and {*search_path(environment)} <= self.folders
        )


@contextmanager
def forker(listings):
    """Give a stand-in for `subprocess._fork_exec`, whose server starts when it is first needed."""
    environment = dict(os.environ)

    @cache
    def connect():
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, __file__, str(theirs.fileno()), listings]
            options = {"pass_fds": [theirs.fileno()], "env": environment, "cwd": CHECKOUT}
            server = stack.enter_context(subprocess.Popen(command, process_group=0, **options))
        stack.callback(server.kill)
        return stack.enter_context(ours)

    with ExitStack() as stack:
        yield Forker(connect, surroundings(environment), {CHECKOUT, *search_path(environment)})


def load_libraries(listings):
    sys.path.insert(0, CHECKOUT)
    import bench

    for module in pkgutil.walk_packages(bench.__path__, "bench."):
        if not any(word in module.name for word in SELDOM_LOADED):
            importlib.import_module(module.name)
    for name in LOADED_LATE:
        importlib.import_module(name)

    from bench._inputs import rows
    from bench._user_code import modules
    from bench._workloads import reference

    def loop(values):
        for n in range(len(values)):
            values[n] += n

    take_shortcuts(listings)
    reference.start_numba()
    reference.compile_function(loop, on_disk=False).compile("(uint8[::1],)")
    rows.generated(rows.generate_row)
    modules.loaded()
    del sys.path[0]


def take_shortcuts(listings):
    # Imported as a module, it would count as the user's code.
    brief = runpy.run_path(str(Path(__file__).with_name("brief.py")))
    for name in ("sample_briefly", "keep_default_sizes_small", "draw_one_plot"):
        brief[name]()
    brief["list_each_driver_once"](listings)


def serve(client):
    """Return only in a new process, with its request and its streams."""
    while True:
        request, streams, _, _ = socket.recv_fds(client, LONGEST_REQUEST, 3)
        if not request:
            os._exit(0)
        reader, writer = os.pipe()
        if not (between := os.fork()):
            if os.fork():
                os._exit(0)  # Its child is now an orphan, which the caller adopts.
            client.close()
            *request, session, group, callers_group = pickle.loads(request)
            with suppress(OSError):
                os.setsid() if session else os.setpgid(0, callers_group if group < 0 else group)
            os.write(writer, b"%d" % os.getpid())
            close(reader, writer)
            return *request, streams
        close(writer, *streams)
        os.waitpid(between, 0)
        with suppress(OSError):
            client.send(os.read(reader, 32))
        close(reader)


def close(*descriptors):
    for descriptor in descriptors:
        os.close(descriptor)


def next_process(client, usual, folders):
    """A command or a script starts workers, and only its own descendants can be its children."""
    while True:
        words, _, _, streams = request = serve(client)
        if words[0] == "-P":
            return request
        ours, client = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if os.fork():
            client.close()
            subprocess._fork_exec = Forker(lambda ours=ours: ours, usual, folders)
            return request
        ours.close()
        close(*streams)
        os.setpgid(0, 0)


def take_over(environment, folder, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    close(*streams)
    text = {"encoding": "utf-8", "errors": "backslashreplace", "closefd": False}
    sys.stdin = sys.__stdin__ = os.fdopen(0, "r", **text)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", **text)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, **text)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.modules["numpy"].random.seed()


def run(words, listings):
    if words[0] == "-P":
        del words[0]
    else:
        sys.path.insert(0, str(Path.cwd()))
    first = words[2] if words[0] == "-c" else sys.path[0]
    if first != CHECKOUT and Path(first, "bench/__init__.py").exists():
        for name in [name for name in sys.modules if name.partition(".")[0] == "bench"]:
            del sys.modules[name]
        if words[0] == "-m":
            take_shortcuts(listings)
    names = vars(main := ModuleType("__main__"))
    sys.modules["__main__"] = sys.modules["__mp_main__"] = main
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy._run_module_as_main(words[1])
    elif words[0] == "-c":
        sys.argv = ["-c", *words[2:]]
        exec(words[1], names)
    else:
        sys.argv, file = words, Path(words[0]).absolute()
        names["__file__"] = str(file)
        exec(compile(file.read_bytes(), file, "exec"), names)


def main():
    del sys.path[0]
    before, own = dict(os.environ), search_path(os.environ)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    load_libraries(listings := sys.argv[2])
    set_by_libraries = dict(os.environ.items() - before.items())
    usual = surroundings(os.environ)
    gc.freeze()
    client = socket.socket(fileno=int(sys.argv[1]))
    words, environment, folder, streams = next_process(client, usual, {CHECKOUT, *own})
    take_over(environment | set_by_libraries, folder, streams)
    sys.path[:] = dict.fromkeys([*search_path(environment), *sys.path[len(own) :]])
    status = 0
    try:
        run(words, listings)
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        status = 1
        sys.excepthook(*sys.exc_info())
    # All that Python does at its end, but for taking the modules apart.
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
