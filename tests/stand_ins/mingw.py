"""A C compiler for Python under Wine: it hands each call to Linux's MinGW cross compiler.

Wine starts a Linux program, but neither waits for it nor gives it pipes. So files carry both ways.
"""

import _winapi
import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

unix_name = ctypes.cdll.kernel32.wine_get_unix_file_name
unix_name.restype = ctypes.c_char_p

with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
    folder = Path(name)
    words = [unix_name(word).decode() if word[1:3] == ":\\" else word for word in sys.argv[1:]]
    words = ["/dev/null" if word == os.devnull else word for word in words]
    command = shlex.join(["x86_64-w64-mingw32-gcc", *words])
    (folder / "in").write_bytes(sys.stdin.buffer.read())
    (folder / "job").write_bytes(
        f"cd {shlex.quote(unix_name(name).decode())}; export PATH=/usr/bin:/bin\n"
        f"{command} <in >out 2>err; echo $? >part; mv part status".encode()
    )
    shell = subprocess.list2cmdline(["Z:/bin/sh", unix_name(str(folder / "job")).decode()])
    _winapi.CreateProcess(None, shell, None, None, False, 0, None, None, subprocess.STARTUPINFO())
    while not (folder / "status").exists():
        time.sleep(0.02)
    sys.stdout.buffer.write((folder / "out").read_bytes())
    sys.stderr.buffer.write((folder / "err").read_bytes())
    sys.exit(int((folder / "status").read_text()))
