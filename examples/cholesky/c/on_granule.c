/* The factorisation as Granule's tasks. With GRANULE_MODEL_DIR set, what they cost is saved there. */
#include <granule.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cholesky.h"

static const char SOURCE[] = {
#include "tiles.cl.inc"
    0};
/* As in the source. */
enum { SIDE = 16, GROUP = 64 };

static struct description {
  enum operation operation;
  const char *name, *function;
  size_t operands;
  int modes[3];
} descriptions[OPERATIONS] = {
    {POTRF, "c-cholesky.potrf", "potrf", 1, {GRANULE_READ_WRITE}},
    {TRSM, "c-cholesky.trsm", "trsm", 2, {GRANULE_READ, GRANULE_READ_WRITE}},
    {SYRK, "c-cholesky.syrk", "syrk", 2, {GRANULE_READ, GRANULE_READ_WRITE}},
    {GEMM, "c-cholesky.gemm", "gemm", 3, {GRANULE_READ, GRANULE_READ, GRANULE_READ_WRITE}},
};

static granule_context *context;
static granule_runtime *runtime;
static granule_kernel *kernels[OPERATIONS];

static void check(int status) {
  if (status == GRANULE_OK) return;
  fprintf(stderr, "%s\n", granule_last_error());
  exit(1);
}

static int run_on_cpu(void *data, const granule_tensor *operands, const void *value, int cores) {
  const struct description *description = data;
  struct tile tiles[3];
  for (size_t i = 0; i < description->operands; i++)
    tiles[i] = (struct tile){operands[i].data, operands[i].shape[0], operands[i].shape[1], operands[i].strides[0]};
  return operate(description->operation, tiles);
}

static int set_grid(void *data, const granule_tensor *operands, const void *value, granule_grid *grid) {
  const struct description *description = data;
  const int64_t *shape = operands[description->operands - 1].shape;
  if (description->operation == POTRF) *grid = (granule_grid){{GROUP, 1, 1}, {GROUP}};
  else if (description->operation == TRSM) *grid = (granule_grid){{shape[0], 1, 1}, {GROUP}};
  else *grid = (granule_grid){{shape[1], shape[0], 1}, {SIDE, SIDE}};
  return 0;
}

static double count_flops(void *data, const granule_tensor *operands, const void *value) {
  static const double FACTORS[OPERATIONS] = {1.0 / 3, 1, 1, 2};
  const struct description *description = data;
  const int64_t *shape = operands[description->operands - 1].shape;
  return FACTORS[description->operation] * shape[0] * shape[1] * operands[0].shape[1];
}

void start(const char *where) {
  granule_runtime_options options = {0};
  if (strcmp(where, "cpu") == 0) options.backends = GRANULE_CPU;
  else if (strcmp(where, "opencl") == 0) options.backends = GRANULE_OPENCL;
  else if (strcmp(where, "cuda") == 0) options.backends = GRANULE_CUDA;
  else if (strcmp(where, "all") != 0) fprintf(stderr, "'%s' is not cpu, opencl, cuda or all\n", where), exit(2);
  check(granule_context_new(NULL, &context));
  check(granule_runtime_new(context, &options, &runtime));

  for (int operation = 0; operation < OPERATIONS; operation++) {
    struct description *it = &descriptions[operation];
    check(granule_kernel_new(it->name, it->operands, it->modes, 0, &kernels[operation]));
    check(granule_kernel_add_cpu(kernels[operation], "plain", run_on_cpu, it));
    check(granule_kernel_add_source(kernels[operation], GRANULE_OPENCL | GRANULE_CUDA, SOURCE, it->function, set_grid, it));
    check(granule_kernel_set_flops(kernels[operation], count_flops, it));
  }
}

static granule_handle *tile_of(granule_handle *matrix, int64_t i, int64_t j) {
  granule_handle *tile;
  check(granule_handle_tile(matrix, (int64_t[]){i, j}, &tile));
  return tile;
}

#define A(i, j) tile_of(whole, i, j)
#define SUBMIT(operation, ...) check(granule_submit(runtime, kernels[operation], (granule_handle *[]){__VA_ARGS__}, NULL))

void factor(double *matrix, size_t size, size_t tile) {
  granule_tensor tensor = {matrix, sizeof *matrix, 2, (int64_t[]){size, size}, (int64_t[]){size, 1}};
  granule_handle *whole;
  check(granule_handle_register(runtime, &tensor, GRANULE_READ_WRITE, &whole));
  check(granule_handle_partition(whole, (int64_t[]){tile, tile}));
  size_t count = (size + tile - 1) / tile;
  for (size_t k = 0; k < count; k++) {
    SUBMIT(POTRF, A(k, k));
    for (size_t i = k + 1; i < count; i++) SUBMIT(TRSM, A(k, k), A(i, k));
    for (size_t i = k + 1; i < count; i++) {
      for (size_t j = k + 1; j < i; j++) SUBMIT(GEMM, A(i, k), A(j, k), A(i, j));
      SUBMIT(SYRK, A(i, k), A(i, i));
    }
  }
  check(granule_handle_free(whole));
}

void stop(void) {
  for (int node = 0; node < granule_runtime_nodes(runtime); node++) {
    granule_node_info info;
    check(granule_runtime_node(runtime, node, &info));
    printf("%s: %" PRIu64 " tasks\n", info.label, info.tasks);
  }
  for (int operation = 0; operation < OPERATIONS; operation++) granule_kernel_free(kernels[operation]);
  check(granule_runtime_free(runtime));
  check(granule_context_free(context));
}
