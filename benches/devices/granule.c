/* The benchmark's empty tasks through Granule's C library. It has the functions of starpu.c that those need. */
#include <granule.h>
#include <stdlib.h>

static granule_context *context;
static granule_runtime *runtime;
static granule_kernel *empty, *update;
static granule_handle *cell;

static int nothing(void *data, const granule_tensor *operands, const void *value, int cores) { return 0; }

int peer_start(int threads, void (*tiles)(void)) {
    static int value;
    granule_config *config = granule_config_new();
    int status = granule_config_set_threads(config, threads) || granule_context_new(config, &context);
    granule_config_free(config);
    return status || granule_runtime_new(context, &(granule_runtime_options){.backends = GRANULE_CPU}, &runtime) ||
           granule_handle_register(runtime, &(granule_tensor){&value, sizeof value}, GRANULE_READ_WRITE, &cell) ||
           granule_kernel_new("empty", 0, NULL, 0, &empty) || granule_kernel_add_cpu(empty, "nothing", nothing, NULL) ||
           granule_kernel_new("update", 1, (int[]){GRANULE_READ_WRITE}, 0, &update) ||
           granule_kernel_add_cpu(update, "nothing", nothing, NULL);
}

void peer_stop(void) {
    granule_kernel_free(empty), granule_kernel_free(update);
    if (granule_runtime_free(runtime) || granule_context_free(context)) abort();
}

void peer_empty(size_t count, int waits, int chained) {
    for (size_t i = 0; i < count; i++)
        if (granule_submit(runtime, chained ? update : empty, &cell, NULL) || (waits && granule_wait(runtime))) abort();
    if (granule_wait(runtime)) abort();
}
