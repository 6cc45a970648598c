// As much of CUDA C as the kernels use, on the host. Like NVRTC, it includes no standard header.
#include "kernel.h"

static thread_local Thread *this_thread;

#define __global__
#define __constant__
#define __shared__ static thread_local
#define blockIdx this_thread->block
#define blockDim this_thread->sizes
#define threadIdx this_thread->member

static void __syncthreads() {
    Thread *thread = this_thread;
    thread->barrier(), this_thread = thread;
}
static void __trap() { this_thread->has_trapped = true; }
static double sqrt(double value) { return __builtin_sqrt(value); }

template <class... Parameters> struct Call {
    Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
};

template <auto function, class... Parameters> static Kernel describe(void (*)(Parameters...), bool has_barrier) {
    static const unsigned long sizes[] = {sizeof(Parameters)..., 0};
    // Braces evaluate their contents in order.
    auto run = [](Thread *thread, void **next) { this_thread = thread, Call<Parameters...>{function, *(Parameters *)*next++...}; };
    return {run, sizes, has_barrier};
}

#define EXPORT(function, has_barrier) \
    extern "C" const Kernel kernel_##function = describe<function>(function, has_barrier);
