/* The same tasks through StarPU's public API, on the CPU alone, for comparison. */
#include <starpu.h>

#include "cholesky.h"

static void fail(const char *cause) {
  fprintf(stderr, "%s\n", cause);
  exit(1);
}

static void run_on_cpu(void *buffers[], void *argument);

static struct starpu_codelet codelets[OPERATIONS] = {
    {.cpu_funcs = {run_on_cpu}, .nbuffers = 1, .modes = {STARPU_RW}},
    {.cpu_funcs = {run_on_cpu}, .nbuffers = 2, .modes = {STARPU_R, STARPU_RW}},
    {.cpu_funcs = {run_on_cpu}, .nbuffers = 2, .modes = {STARPU_R, STARPU_RW}},
    {.cpu_funcs = {run_on_cpu}, .nbuffers = 3, .modes = {STARPU_R, STARPU_R, STARPU_RW}},
};

static void run_on_cpu(void *buffers[], void *argument) {
  const struct starpu_codelet *codelet = argument;
  struct tile tiles[3];
  for (int i = 0; i < codelet->nbuffers; i++)
    tiles[i] = (struct tile){(double *)STARPU_MATRIX_GET_PTR(buffers[i]), STARPU_MATRIX_GET_NY(buffers[i]),
                             STARPU_MATRIX_GET_NX(buffers[i]), STARPU_MATRIX_GET_LD(buffers[i])};
  if (operate(codelet - codelets, tiles) != 0) fail("the matrix is not positive definite");
}

void start(const char *where) {
  struct starpu_conf conf;
  starpu_conf_init(&conf);
  conf.ncuda = conf.nopencl = 0;
  if (strcmp(where, "cpu") != 0) fail("this version runs only on the cpu");
  if (starpu_init(&conf) != 0) fail("StarPU did not start");
}

static void submit(enum operation operation, starpu_data_handle_t a, starpu_data_handle_t b, starpu_data_handle_t c) {
  struct starpu_task *task = starpu_task_create();
  task->cl_arg = task->cl = &codelets[operation];
  task->handles[0] = a, task->handles[1] = b, task->handles[2] = c;
  if (starpu_task_submit(task) != 0) fail("a task was refused");
}

void factor(double *matrix, size_t size, size_t tile) {
  size_t count = (size + tile - 1) / tile;
  starpu_data_handle_t(*a)[count] = calloc(count, sizeof *a);
  if (a == NULL) fail("no memory for the handles");
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j <= i; j++)
      starpu_matrix_data_register(&a[i][j], STARPU_MAIN_RAM, (uintptr_t)(matrix + (i * size + j) * tile), size,
                                  STARPU_MIN(tile, size - j * tile), STARPU_MIN(tile, size - i * tile), sizeof *matrix);
  for (size_t k = 0; k < count; k++) {
    submit(POTRF, a[k][k], NULL, NULL);
    for (size_t i = k + 1; i < count; i++) submit(TRSM, a[k][k], a[i][k], NULL);
    for (size_t i = k + 1; i < count; i++) {
      for (size_t j = k + 1; j < i; j++) submit(GEMM, a[i][k], a[j][k], a[i][j]);
      submit(SYRK, a[i][k], a[i][i], NULL);
    }
  }
  starpu_task_wait_for_all();
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j <= i; j++) starpu_data_unregister(a[i][j]);
  free(a);
}

void stop(void) { starpu_shutdown(); }
