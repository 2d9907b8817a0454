"""The command line, with ten times the time for a worker's answer, since an emulator is slow."""

import sys

from bench._cli.main import main
from bench._processes.worker import Worker

ask = Worker._ask
Worker._ask = lambda self, request, timeout_s: ask(self, request, 10 * timeout_s)
sys.exit(main(sys.argv[1:]))
