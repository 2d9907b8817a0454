import os
import signal
import sys

_is_loading, _was_interrupted = True, False


def _interrupt(*_: object) -> None:
    """A library that is being imported may swallow the exception, or turn it into another."""
    global _was_interrupted
    if _is_loading:
        os._exit(130)
    _was_interrupted = True
    raise KeyboardInterrupt


if __name__ == "__main__":
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # `python -m` puts the current folder first, where its files would hide a workload's and ours.
    _first = None if sys.flags.safe_path else sys.path.pop(0)
    if _first == os.path.dirname(os.path.dirname(__file__)):  # noqa: PTH120
        sys.path.append(_first)  # A workload's own child processes find a checkout there.
    os.environ["NUMBA_DISABLE_JIT"] = "0"
    try:
        from bench._cli.main import main as _main

        _is_loading = False
        _status = _main(sys.argv[1:])
    except SystemExit:
        raise
    except BaseException as _error:  # Python's own status for this is 1, which means a finding.
        _status = 130 if _was_interrupted or isinstance(_error, KeyboardInterrupt) else 3
        if _status == 3:
            sys.excepthook(type(_error), _error, _error.__traceback__)
    sys.exit(_status)
