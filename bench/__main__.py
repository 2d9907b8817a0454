import sys

from bench._cli.main import main as _main

if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
