import sys
import traceback

if __name__ == "__main__":
    try:
        from bench._cli.main import main as _main

        sys.exit(_main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:  # Python's own status for this is 1, which here means a finding.
        traceback.print_exc()
        sys.exit(3)
