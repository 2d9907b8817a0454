// Many independent neurons, stepped by Euler's method. See reference/neuron.py.
// Each array arrives as a pointer, an offset and a length; REAL, GROUP_SIZE and PER_ITEM come from
// the harness.

typedef unsigned int uint;
typedef unsigned long long u64;
typedef REAL real;

struct Model {
    real one, dt, g_leak, e_leak, g_sodium, e_sodium, g_potassium, e_potassium, g_synapse, e_synapse;
    real half_sodium, gain_sodium, half_potassium, gain_potassium, half_depression, gain_depression;
    real rate_potassium, rate_depression;
};

struct alignas(16) Neuron {
    real v, n, d, current;
};

#define NEURON(name)                                                                             \
    extern "C" __global__ void name(                                                             \
        const real *__restrict__ before, u64 before_offset, u64 before_length,                   \
        const Model *__restrict__ model, u64 model_offset, u64 model_length,                     \
        real *__restrict__ after, u64 after_offset, u64 after_length, u64 steps)

// One step, from the three sigmoids of the voltage.
__device__ void advance(Neuron &cell, const Model &p, real m, real n_target, real d_target) {
    real v = cell.v;
    real outward = p.g_leak * (v - p.e_leak) + p.g_potassium * cell.n * (v - p.e_potassium) +
                   m * (p.g_sodium * (v - p.e_sodium) + p.g_synapse * cell.d * (v - p.e_synapse));
    cell.n += p.rate_potassium * (n_target - cell.n);
    cell.d += p.rate_depression * (d_target - cell.d);
    cell.v += p.dt * (cell.current - outward);
}

__device__ real sigmoid(real v, real half, real gain) { return 1 / (1 + exp((half - v) * gain)); }

// One thread per neuron, with three exponentials and three divisions in each step.
NEURON(neuron_naive) {
    u64 at = (u64)blockIdx.x * GROUP_SIZE + threadIdx.x;
    if (at >= after_length / 4) return;
    const Model p = *model;
    Neuron cell = ((const Neuron *)(before + before_offset))[at];
    for (u64 step = 0; step < steps; step++)
        advance(cell, p, sigmoid(cell.v, p.half_sodium, p.gain_sodium),
                sigmoid(cell.v, p.half_potassium, p.gain_potassium),
                sigmoid(cell.v, p.half_depression, p.gain_depression));
    ((Neuron *)(after + after_offset))[at] = cell;
}

#define LOG2_E ((real)1.4426950408889634)

__device__ float reciprocal(float x) { return __fdividef(1, x); }
__device__ double reciprocal(double x) { return 1 / x; }

// The special-function unit is the bottleneck. So the exponentials are powers of two, which it has
// as one instruction, and the sigmoids share one division. A voltage between the reversal
// potentials keeps their product far from overflow.
NEURON(neuron_tuned) {
    const Model p = *model;
    real gain_m = p.gain_sodium * LOG2_E, gain_n = p.gain_potassium * LOG2_E;
    real gain_d = p.gain_depression * LOG2_E;
    u64 at = (u64)blockIdx.x * GROUP_SIZE * PER_ITEM + threadIdx.x;
    for (int i = 0; i < PER_ITEM && at < after_length / 4; i++, at += GROUP_SIZE) {
        Neuron cell = ((const Neuron *)(before + before_offset))[at];
#pragma unroll 8
        for (uint step = 0; step < (uint)steps; step++) {
            real over_m = 1 + exp2(p.half_sodium * gain_m - cell.v * gain_m);
            real over_n = 1 + exp2(p.half_potassium * gain_n - cell.v * gain_n);
            real over_d = 1 + exp2(p.half_depression * gain_d - cell.v * gain_d);
            real over_mn = over_m * over_n, all = reciprocal(over_mn * over_d), mn = all * over_d;
            advance(cell, p, mn * over_n, mn * over_m, all * over_mn);
        }
        ((Neuron *)(after + after_offset))[at] = cell;
    }
}
