import sys
import traceback
from pathlib import Path

if __name__ == "__main__":
    # `python -m` puts the current folder first, where its files would hide a workload's and ours.
    if not sys.flags.safe_path and Path(first := sys.path.pop(0)) == Path(__file__).parents[1]:
        sys.path.append(first)  # A workload's own child processes find a checkout there.
    try:
        from bench._cli.main import main as _main

        _status = _main(sys.argv[1:])
    except KeyboardInterrupt:
        _status = 130
    except SystemExit:
        raise
    except BaseException:  # Python's own status for this is 1, which here means a finding.
        traceback.print_exc()
        _status = 3
    sys.exit(_status)
