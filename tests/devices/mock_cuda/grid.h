// Runs a kernel's threads one after the other. Where there are barriers, a block's threads are coroutines.
#include <ucontext.h>

#include <memory>

#include "kernel.h"

struct Fiber { Thread thread; ucontext_t context; bool is_done; char stack[16 << 10]; };

static Triple split(size_t number, Triple sizes) {
    return {unsigned(number % sizes.x), unsigned(number / sizes.x % sizes.y), unsigned(number / sizes.x / sizes.y)};
}

// Returns false if a thread has trapped.
static bool run_grid(const Kernel &kernel, void **arguments, Triple grid, Triple block) {
    static thread_local struct { ucontext_t scheduler; Fiber *fiber; const Kernel *kernel; void **arguments; } now;
    now.kernel = &kernel, now.arguments = arguments;
    auto barrier = [] { swapcontext(&now.fiber->context, &now.scheduler); };
    size_t threads = block.x * block.y * block.z;
    std::unique_ptr<Fiber[]> fibers(new Fiber[kernel.has_barrier ? threads : 1]);
    for (size_t number = 0; number < size_t(grid.x) * grid.y * grid.z; number++) {
        for (size_t member = 0; member < threads; member++) {
            Fiber &fiber = fibers[kernel.has_barrier ? member : 0];
            fiber.thread = {split(number, grid), block, split(member, block), barrier, false};
            if (!kernel.has_barrier) {
                kernel.run(&fiber.thread, arguments);
                if (fiber.thread.has_trapped) return false;
                continue;
            }
            getcontext(&fiber.context);
            fiber.context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
            fiber.context.uc_link = &now.scheduler, fiber.is_done = false;
            makecontext(&fiber.context, [] { now.kernel->run(&now.fiber->thread, now.arguments), now.fiber->is_done = true; }, 0);
        }
        for (size_t left = kernel.has_barrier ? threads : 0, member = 0; left > 0; member = (member + 1) % threads) {
            now.fiber = &fibers[member];
            if (!now.fiber->is_done) swapcontext(&now.scheduler, &now.fiber->context), left -= now.fiber->is_done;
            if (now.fiber->thread.has_trapped) return false;
        }
    }
    return true;
}
