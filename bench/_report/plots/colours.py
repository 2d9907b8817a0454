"""One colour for each kind of device, from Paul Tol's high-contrast scheme.

They differ in lightness too, so colour-blind readers and grey print tell them apart.
"""

KINDS = {"cpu": "#004488", "gpu": "#BB5566", "apu": "#DDAA33"}
BASELINE = "#8A8A8A"
INK, PAPER = "#1A1A1A", "#FFFFFF"
PHASES = {
    "upload": "#A6A6A6",
    "kernel": INK,
    "download": "#DADADA",
    "finishing": "#626262",
    "waiting": "#F3F3F3",
}


def lighter(colour: str, share: float = 0.6) -> str:
    return "#" + "".join(f"{round(c + share * (255 - c)):02X}" for c in bytes.fromhex(colour[1:]))


def ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return PAPER if 0.3 * red + 0.59 * green + 0.11 * blue < 128 else INK
