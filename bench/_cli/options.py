"""Options that several commands share."""

import math
import re
import zipfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bench import _limits
from bench._analysis.known_devices import find_device
from bench._analysis.what_if import WhatIf
from bench._errors import UsageError
from bench._measure.modes import MODES
from bench._results.model import Selection
from bench._units import format_size, listed, parse_size
from bench._workloads.registry import USUAL, WORKLOADS


def add_selection(parser: ArgumentParser, without: Sequence[str] = ()) -> None:
    group = parser.add_argument_group("selection", "Lists are comma-separated.")
    helps = {
        "devices": "all (the default), cpu, apu, gpu, cuda, opencl, an id, or part of a name; "
        "threads@4 for some of the cores; cuda:0+threads for a set",
        "workloads": f"all, {', '.join(WORKLOADS)}, or the path of your own "
        f"(default: {listed(USUAL)})",
        "modes": f"{listed(MODES, 'or')} (default: all that suit each device)",
        "variants": "tuned, naive or texture (default: tuned at every size, the others at one)",
        "sizes": "bytes of input in powers of 1024, as in 4K,1M,256M",
    }
    parser.set_defaults(**{name: [] for name in without})
    for name, text in ((name, text) for name, text in helps.items() if name not in without):
        group.add_argument(
            f"--{name}",
            type=comma_separated,
            action="extend",
            default=[],
            metavar="LIST",
            help=text,
        )
    if "input" in without:
        parser.set_defaults(input=None)
        return
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=LIST",
        help="values of a workload's parameter, as in k=21,31; give it once for each parameter",
    )
    group.add_argument(
        "--input",
        type=Path,
        metavar="FILE",
        help="sequences or a Matrix Market matrix, plain or compressed; - is standard input "
        "(default: generated data)",
    )


def selection_from(options: Namespace) -> Selection:
    return Selection(
        devices=tuple(options.devices),
        workloads=tuple(options.workloads),
        modes=tuple(options.modes),
        variants=tuple(options.variants),
        sizes=tuple(map(parse_size, options.sizes)),
        settings=tuple(options.set),
    )


def add_presentation(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("report")
    group.add_argument("--verbose", action="store_true", help="print the tables too")
    group.add_argument(
        "--template", type=_template, metavar="FILE", help="take the slides' design from this deck"
    )
    group.add_argument(
        "--trace", action="store_true", help="also write trace.json, a timeline for Perfetto"
    )
    group.add_argument(
        "--price",
        type=_price,
        action="append",
        default=[],
        metavar="DEVICE=AMOUNT",
        help="add throughput per unit of price; give it once for each device",
    )
    group.add_argument(
        "--what-if",
        type=_what_if,
        action="append",
        default=[],
        metavar="DEVICE",
        help="say what hardware that you lack could gain: a name, as in rtx5060, h100 or m1; or "
        "any of link=GBPS,memory=GBPS,shared,name=TEXT, where shared is an APU; give it once "
        "for each device",
    )


def comma_separated(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    if not words:
        raise ArgumentTypeError("the list is empty")
    return words


def _template(text: str) -> Path:
    """Refuse a deck by its sizes. Its reader names any other fault."""
    path, most = Path(text), _limits.TEMPLATE_BYTES
    with suppress(OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        if path.is_char_device() or path.stat().st_size > most:
            raise ArgumentTypeError(f"{path} is no file of at most {format_size(most)}")
        if path.is_file():
            with zipfile.ZipFile(path) as deck:
                if sum(part.file_size for part in deck.infolist()) > most:
                    raise ArgumentTypeError(f"{path} unpacks to over {format_size(most)}")
    return path


def _price(text: str) -> tuple[str, float]:
    device, _, amount = text.rpartition("=")
    if not device.strip():
        raise ArgumentTypeError(f"{text!r} is not DEVICE=AMOUNT, as in cuda:0=1500")
    return device.strip(), positive(amount)


def _what_if(text: str) -> WhatIf:
    words = comma_separated(text)
    if len(words) == 1 and "=" not in text and words[0] not in ("link", "memory", "shared"):
        try:
            return WhatIf.of(find_device(words[0]))
        except UsageError as error:
            raise ArgumentTypeError(f"{error}; or describe one, as in link=25") from None
    given: dict[str, str] = {}
    for word in (word for word in words if word != "shared"):
        match = re.fullmatch(r"(link|memory|name) *= *(.+)", word)
        if not match or match[1] in given:
            forms = "link=GBPS, memory=GBPS, shared or name=TEXT, each once"
            raise ArgumentTypeError(f"{word!r}: give {forms}; or a device's name alone")
        given[match[1]] = match[2]
    name, shared = given.pop("name", ""), "shared" in words
    rates = {key: 1e9 * positive(rate.removesuffix("GB/s")) for key, rate in given.items()}
    if shared and "link" in rates:
        raise ArgumentTypeError("shared memory has no link; give one or the other")
    if not (rates or shared):
        raise ArgumentTypeError("name= only labels a device; add link=GBPS, memory=GBPS or shared")
    return WhatIf(rates.get("link"), rates.get("memory"), shared, name)


def positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 1e-6 <= number <= 1e12:
        raise ArgumentTypeError(f"{text!r} is not a positive number, such as 25 or 2.5")
    return number
