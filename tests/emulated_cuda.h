// Just enough of CUDA to run the kernels' logic on a CPU. Each thread of a group is a coroutine.
// It says nothing of speed, of the driver, or of races between warps.

#include <ucontext.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define __global__
#define __device__ inline
#define __shared__ static
#define __launch_bounds__(...)

using std::exp;
using std::exp2;
using std::fma;
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(16) ulonglong2 { unsigned long long x, y; };
static struct { unsigned x; } threadIdx, blockIdx, blockDim;
typedef const unsigned *cudaTextureObject_t;

template <class To, class From> To same_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline void atomicOr(unsigned *address, unsigned bits) { *address |= bits; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned bits) {
    return ((unsigned long long)high << 32 | low) >> (bits & 31);
}
template <class T> T __ldcs(const T *address) { return *address; }
template <class T> void __stcs(T *address, T value) { *address = value; }
template <class T> T tex1Dfetch(cudaTextureObject_t words, int index) { return words[index]; }
inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }
inline double __hiloint2double(unsigned high, unsigned low) {
    return same_bits<double>((unsigned long long)high << 32 | low);
}
// A card's may be off in the last place, and always the same way.
inline float __fdividef(float a, float b) { return std::nextafter(a / b, INFINITY); }

namespace emulator {

typedef unsigned long long Word;
typedef void *Place[5];
struct Barrier { unsigned waiting, passed; };

static void (*kernel)(...);
static const Word *a;
static Place scheduler, threads[1024];
static Barrier group, warps[32];
static unsigned alive;
static unsigned long long events;
static bool started[1024], done[1024], cooperative;

static void fail(const char *why) { fprintf(stderr, "%s\n", why), abort(); }

static void call() {
    kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13],
           a[14], a[15]);
}

// swapcontext would make a system call at every barrier.
__attribute__((noinline)) static void jump(Place to) { __builtin_longjmp(to, 1); }
__attribute__((noinline)) static void swap(Place from, Place to) {
    if (!__builtin_setjmp(from)) jump(to);
}

static void run_thread() {
    for (;;) {
        call(), done[threadIdx.x] = true, alive--, events++;
        swap(threads[threadIdx.x], scheduler);
    }
}

__attribute__((noinline)) static void start_thread() {
    static char stacks[1024][64 * 1024 + 192];
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[threadIdx.x], context.uc_stack.ss_size = sizeof *stacks;
    makecontext(&context, run_thread, 0);
    started[threadIdx.x] = true;
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

static void wait(Barrier &barrier, const unsigned &needed) {
    if (!cooperative) fail("a naive kernel has a barrier");
    unsigned turn = barrier.passed;
    barrier.waiting++, events++;
    while (barrier.passed == turn) {
        if (barrier.waiting == needed) barrier.waiting = 0, barrier.passed++, events++;
        else swap(threads[threadIdx.x], scheduler);
    }
}

template <class T> T exchange(T value, unsigned lane) {
    static T values[1024];
    values[threadIdx.x] = value;
    wait(warps[threadIdx.x / 32], 32);
    value = values[threadIdx.x / 32 * 32 + lane];
    wait(warps[threadIdx.x / 32], 32);
    return value;
}

static void run_group() {
    memset(done, 0, sizeof done);
    for (alive = blockDim.x; alive;) {
        unsigned long long before = events;
        for (unsigned t = 0; t < blockDim.x; t++) {
            // Every other group runs backwards, so that a missing barrier shows in one order.
            threadIdx.x = blockIdx.x % 2 ? blockDim.x - 1 - t : t;
            if (!started[threadIdx.x]) start_thread();
            else if (!done[threadIdx.x]) swap(scheduler, threads[threadIdx.x]);
        }
        if (events == before) fail("threads wait for one that has left");
    }
}

extern "C" void launch(void (*function)(...), const Word *arguments, unsigned groups,
                       unsigned group_size, bool has_barriers) {
    kernel = function, a = arguments, blockDim.x = group_size, cooperative = has_barriers;
    for (blockIdx.x = 0; blockIdx.x < groups; blockIdx.x++) {
        if (cooperative) run_group();
        else for (threadIdx.x = 0; threadIdx.x < group_size; threadIdx.x++) call();
    }
}

}  // namespace emulator

inline void __syncthreads() { emulator::wait(emulator::group, emulator::alive); }
template <class T> T __shfl_xor_sync(unsigned, T value, unsigned mask) {
    return emulator::exchange(value, threadIdx.x % 32 ^ mask);
}
template <class T> T __shfl_down_sync(unsigned, T value, unsigned delta) {
    unsigned lane = threadIdx.x % 32;
    return emulator::exchange(value, lane + delta < 32 ? lane + delta : lane);
}
template <class T> T __shfl_up_sync(unsigned, T value, unsigned delta) {
    unsigned lane = threadIdx.x % 32;
    return emulator::exchange(value, lane >= delta ? lane - delta : lane);
}
inline unsigned __ballot_sync(unsigned, bool vote) {
    unsigned votes = (unsigned)vote << threadIdx.x % 32;
    for (unsigned mask = 1; mask < 32; mask *= 2) votes |= __shfl_xor_sync(~0u, votes, mask);
    return votes;
}
