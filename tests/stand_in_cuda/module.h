// It comes before a file of kernels, and makes each of them callable by the stand-in driver.

#include <type_traits>
#include <utility>

#include "../emulated_cuda.h"
#include "kernel.h"

#define __constant__

template <class T> T tex2D(cudaTextureObject_t texture, float x, float y) {
    const StandInExtent &extent = ((const StandInExtent *)texture)[-1];
    long column = max<long>(0, min<long>(x, extent.width - 1));
    long row = max<long>(0, min<long>(y, extent.height - 1));
    return ((const T *)texture)[row * extent.width + column];
}

namespace stand_in {

template <class... A, size_t... N>
void unpack(void (*kernel)(A...), void **arguments, std::index_sequence<N...>) {
    kernel(*(A *)arguments[N]...);
}

template <auto kernel, bool has_barriers, class... A> StandInKernel describe(void (*)(A...)) {
    StandInKernel described = {[](void **arguments, unsigned groups, unsigned group_size) {
        void (*thread)(void **) = [](void **arguments) {
            unpack(kernel, arguments, std::index_sequence_for<A...>());
        };
        emulator::Word words[32] = {(emulator::Word)arguments};
        emulator::launch((void (*)(...))thread, words, groups, group_size, has_barriers);
    }};
    size_t offset = 0;
    auto add = [&](size_t size, size_t alignment, bool is_pointer) {
        offset += -offset % alignment;
        described.parameters[described.count++] = {offset, size, is_pointer};
        offset += size;
    };
    (add(sizeof(A), alignof(A), std::is_pointer_v<A>), ...);
    return described;
}

}  // namespace stand_in
