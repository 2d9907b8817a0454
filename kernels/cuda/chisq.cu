// The squared residuals of many models, summed in segments. See reference/chisq.py.
// Each array arrives as a pointer, an offset and a length; REAL, LANES, GROUP_SIZE and PER_ITEM
// come from the harness.

typedef unsigned int uint;
typedef unsigned long long u64;
typedef REAL real;

#define SEGMENT 1024
#define CHISQ(name)                                                                              \
    extern "C" __global__ void name(                                                             \
        const real *__restrict__ models, u64 models_offset, u64 models_length,                   \
        const real *__restrict__ observed, u64 observed_offset, u64 points,                      \
        const real *__restrict__ sigma, u64 sigma_offset, u64 sigma_length,                      \
        real *__restrict__ sums, u64 sums_offset, u64 sums_length)

// One thread per segment. Neighbouring threads read far apart, so no load coalesces.
CHISQ(chisq_naive) {
    u64 sum = (u64)blockIdx.x * GROUP_SIZE + threadIdx.x;
    if (sum >= sums_length) return;
    u64 segments = (points + SEGMENT - 1) / SEGMENT, start = sum % segments * SEGMENT;
    const real *model = models + models_offset + sum / segments * points;
    real total = 0;
    for (u64 point = start; point < min(start + SEGMENT, points); point++) {
        real residual = (model[point] - observed[point]) / sigma[point];
        total += residual * residual;
    }
    sums[sums_offset + sum] = total;
}

template <int WIDTH> struct alignas(WIDTH * sizeof(real)) Vector {
    real at[WIDTH];
};

// The last bit of a division costs a branch, across which no load can be moved ahead.
__device__ float reciprocal(float x) { return __fdividef(1, x); }
__device__ double reciprocal(double x) { return 1 / x; }

// One lane's share of `length` points of several models. They share each reciprocal.
template <int WIDTH>
__device__ void add_squares(const real *(&model)[PER_ITEM], const real *observed, const real *sigma,
                            uint length, real (&totals)[PER_ITEM]) {
#pragma unroll 2
    for (uint i = threadIdx.x % LANES; i < length / WIDTH; i += LANES) {
        Vector<WIDTH> values[PER_ITEM];
#pragma unroll
        for (int m = 0; m < PER_ITEM; m++) values[m] = ((const Vector<WIDTH> *)model[m])[i];
        Vector<WIDTH> centre = ((const Vector<WIDTH> *)observed)[i];
        Vector<WIDTH> spread = ((const Vector<WIDTH> *)sigma)[i];
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            real weight = reciprocal(spread.at[j]);
#pragma unroll
            for (int m = 0; m < PER_ITEM; m++) {
                real residual = (values[m].at[j] - centre.at[j]) * weight;
                totals[m] += residual * residual;
            }
        }
    }
}

// A team of LANES threads takes one segment of a bundle of PER_ITEM models, in 16-byte loads.
// Neighbouring teams take the same segment, and so find its shared data in the cache.
CHISQ(chisq_tuned) {
    if (sums_length == 0) return;
    u64 segments = (points + SEGMENT - 1) / SEGMENT, count = sums_length / segments;
    u64 bundles = (count + PER_ITEM - 1) / PER_ITEM;
    u64 team = ((u64)blockIdx.x * GROUP_SIZE + threadIdx.x) / LANES;
    u64 segment = team / bundles, first = (team - segment * bundles) * PER_ITEM;
    // A team past the end has no points, but stays for the shuffles.
    u64 start = min(segment * SEGMENT, points);
    uint length = min((u64)SEGMENT, points - start);

    const real *model[PER_ITEM];
    real totals[PER_ITEM] = {};
#pragma unroll
    for (int m = 0; m < PER_ITEM; m++)
        model[m] = models + models_offset + min(first + m, count - 1) * points + start;
    const int WIDE = 16 / sizeof(real);
    if (points % WIDE == 0) add_squares<WIDE>(model, observed + start, sigma + start, length, totals);
    else add_squares<1>(model, observed + start, sigma + start, length, totals);

#pragma unroll
    for (int m = 0; m < PER_ITEM; m++) {
        for (int apart = LANES / 2; apart; apart /= 2)
            totals[m] += __shfl_xor_sync(0xffffffff, totals[m], apart);
        if (threadIdx.x % LANES == 0 && length && first + m < count)
            sums[sums_offset + (first + m) * segments + segment] = totals[m];
    }
}
