"""Many independent neurons, each with a depressing synapse onto itself, stepped by Euler's method.

A neuron has a fast sodium, a slow potassium and a leak conductance. With σ a sigmoid of its
voltage v, and m = σ_sodium(v):

    dv/dt = I − g_leak (v − E_leak) − g_Na m (v − E_Na) − g_K n (v − E_K) − g_syn D m (v − E_syn)
    dn/dt = (σ_potassium(v) − n) / τ_n
    dD/dt = (σ_depression(v) − D) / τ_D

σ_depression falls with v, so the synapse weakens with each spike and recovers between them.
A neuron is four numbers: v, n, D and its input current I. Time is in ms and voltage in 100 mV.
"""

from math import exp
from typing import TypeAlias

Reals: TypeAlias = "memoryview[float]"

# These arrive as the array `model`, in the case's type: compiled, a literal would be float64.
MODEL = {
    "one": 1.0,
    "dt": 0.01,
    "g_leak": 8.0,
    "e_leak": -0.8,
    "g_sodium": 20.0,
    "e_sodium": 0.6,
    "g_potassium": 10.0,
    "e_potassium": -0.9,
    "g_synapse": 1.0,
    "e_synapse": -0.75,
    "half_sodium": -0.2,
    "gain_sodium": 1 / 0.15,
    "half_potassium": -0.25,
    "gain_potassium": 1 / 0.05,
    "half_depression": -0.45,
    "gain_depression": -1 / 0.05,
    "dt_over_tau_potassium": 0.01 / 1.0,
    "dt_over_tau_depression": 0.01 / 5.0,
}

SUMS_IN_ANY_ORDER = True


def sigmoid(v: float, half: float, gain: float, one: float) -> float:
    return one / (one + exp((half - v) * gain))


def neuron(before: Reals, model: Reals, after: Reals, steps: int) -> None:
    one, dt, g_leak, e_leak, g_sodium, e_sodium = model[:6]
    g_potassium, e_potassium, g_synapse, e_synapse = model[6:10]
    half_sodium, gain_sodium, half_potassium, gain_potassium = model[10:14]
    half_depression, gain_depression, rate_potassium, rate_depression = model[14:]

    for at in range(0, len(before), 4):
        v, n, d, current = before[at], before[at + 1], before[at + 2], before[at + 3]
        for _ in range(steps):
            m = sigmoid(v, half_sodium, gain_sodium, one)
            outward = (
                g_leak * (v - e_leak)
                + g_potassium * n * (v - e_potassium)
                + m * (g_sodium * (v - e_sodium) + g_synapse * d * (v - e_synapse))
            )
            n += rate_potassium * (sigmoid(v, half_potassium, gain_potassium, one) - n)
            d += rate_depression * (sigmoid(v, half_depression, gain_depression, one) - d)
            v += dt * (current - outward)
        after[at], after[at + 1], after[at + 2], after[at + 3] = v, n, d, current
