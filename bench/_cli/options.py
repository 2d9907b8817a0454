"""Options that several commands share."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path

from bench._analysis.projection import WhatIf
from bench._measure.modes import MODES
from bench._results.model import Selection
from bench._units import listed, parse_size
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
            f"--{name}", type=_words, action="extend", default=[], metavar="LIST", help=text
        )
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
    group.add_argument(
        "--template", type=Path, metavar="FILE", help="take the slides' design from this deck"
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
        metavar="link=GBPS,memory=GBPS,shared",
        help="project the totals onto other hardware: any of a link rate and a memory rate in "
        "GB/s, or shared memory as on an APU; give it once for each projection",
    )


def _words(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    if not words:
        raise ArgumentTypeError("the list is empty")
    return words


def _price(text: str) -> tuple[str, float]:
    device, _, amount = text.rpartition("=")
    if not device.strip():
        raise ArgumentTypeError(f"{text!r} is not DEVICE=AMOUNT, as in cuda:0=1500")
    return device.strip(), positive(amount)


def _what_if(text: str) -> WhatIf:
    rates: dict[str, float] = {}
    words = _words(text)
    for word in (word for word in words if word != "shared"):
        match = re.fullmatch(r"(link|memory) *= *(.*?) *(?:GB/s)?", word)
        if not match or match[1] in rates:
            raise ArgumentTypeError(f"{word!r}: give link=GBPS, memory=GBPS or shared, each once")
        rates[match[1]] = 1e9 * positive(match[2])
    if "shared" in words and "link" in rates:
        raise ArgumentTypeError("shared memory has no link; give one or the other")
    return WhatIf(rates.get("link"), rates.get("memory"), "shared" in words)


def positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 1e-6 <= number <= 1e12:
        raise ArgumentTypeError(f"{text!r} is not a positive number, such as 25 or 2.5")
    return number
