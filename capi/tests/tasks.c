/* Tasks. `tasks FOLDER` uses the host alone. `tasks FOLDER N` uses every device too, and fails with fewer than N. */
#include "check.h"

_Static_assert(sizeof(granule_runtime_options) == 64 && sizeof(granule_node_info) == 112 &&
                   sizeof(granule_node_tensor) == 80 && sizeof(granule_grid) == 48,
               "a public struct has changed its size on 64-bit targets");

#define FAILS(call, status, words) CHECK((call) == (status) && strstr(granule_last_error(), words) != NULL)
#define LIST(...) (granule_handle *[]){__VA_ARGS__}
#define AT(tensor, i, j) ((int32_t *)(tensor).data)[(i) * (tensor).strides[0] + (j) * (tensor).strides[1]]

enum { DEVICES = GRANULE_OPENCL | GRANULE_CUDA, ROWS = 37, COLUMNS = 21, PITCH = 24 };

static const char SOURCE[] =
    "#include \"ten.h\"\n"
    "#define EACH granule_int i = GRANULE_INDEX(1), j = GRANULE_INDEX(0); if (i < yl.shape[0] && j < yl.shape[1])\n"
    "GRANULE_KERNEL void fill(GRANULE_GLOBAL int *y, granule_layout yl, int start) {\n"
    "  EACH y[GRANULE_AT2(yl, i, j)] = start + TEN * FACTOR * i + j;\n"
    "}\n"
    "GRANULE_KERNEL void blend(GRANULE_GLOBAL const int *x, granule_layout xl, GRANULE_GLOBAL int *y, granule_layout yl) {\n"
    "  EACH y[GRANULE_AT2(yl, i, j)] = (3 * y[GRANULE_AT2(yl, i, j)] + x[GRANULE_AT2(xl, i, j)]) % 10007;\n"
    "}\n";

static granule_context *context;
static granule_runtime *runtime;
static granule_kernel *fill, *mix;
static int nodes;

static int32_t filled(int32_t start, int64_t i, int64_t j) { return start + (int32_t)(100 * i + j); }
static int32_t mixed(int32_t x, int32_t y) { return (3 * y + x) % 10007; }

static int fill_on_cpu(void *data, const granule_tensor *operands, const void *value, int cores) {
  (void)data, (void)cores;
  for (int64_t i = 0; i < operands->shape[0]; i++)
    for (int64_t j = 0; j < operands->shape[1]; j++) AT(*operands, i, j) = filled(*(const int32_t *)value, i, j);
  return 0;
}

static int mix_on_cpu(void *data, const granule_tensor *operands, const void *value, int cores) {
  (void)data, (void)cores;
  CHECK(value == NULL);
  for (int64_t i = 0; i < operands->shape[0]; i++)
    for (int64_t j = 0; j < operands->shape[1]; j++) AT(operands[1], i, j) = mixed(AT(operands[0], i, j), AT(operands[1], i, j));
  return 0;
}

/* With any `data`, it fixes the size of a group. */
static int each_element(void *data, const granule_tensor *operands, const void *value, granule_grid *grid) {
  (void)value;
  grid->size[0] = (size_t)operands->shape[1], grid->size[1] = (size_t)operands->shape[0];
  if (data != NULL) grid->group[0] = 8;
  return 0;
}

/* Returns the code that its value holds, having counted its call in `data`. */
static int answer(void *data, const granule_tensor *operands, const void *value, int cores) {
  (void)operands, (void)cores;
  if (data != NULL) ADD((int *)data, 1);
  return value == NULL ? 0 : *(const int *)value;
}

static granule_kernel *kernel_of(const char *name, size_t operands, const int *modes, size_t value_size, granule_cpu_fn run,
                                 void *data) {
  granule_kernel *kernel;
  OK(granule_kernel_new(name, operands, modes, value_size, &kernel));
  if (run != NULL) OK(granule_kernel_add_cpu(kernel, "plain", run, data));
  return kernel;
}

static void add_source(granule_kernel *kernel, const char *function, void *data) {
  OK(granule_kernel_add_source(kernel, DEVICES, SOURCE, function, each_element, data));
  OK(granule_kernel_add_header(kernel, "ten.h", "#define TEN 10\n"));
  OK(granule_kernel_add_option(kernel, DEVICES, "-DFACTOR=10"));
}

/* A matrix whose rows are padded. */
static granule_handle *matrix_of(int32_t (*values)[PITCH], int mode) {
  granule_handle *handle;
  OK(granule_handle_register(runtime, &(granule_tensor){values, 4, 2, (int64_t[]){ROWS, COLUMNS}, (int64_t[]){PITCH, 1}}, mode, &handle));
  return handle;
}

static granule_handle *unwritten(int order) {
  granule_handle *handle;
  OK(granule_handle_new(runtime, 4, 2, (int64_t[]){ROWS, COLUMNS}, order, &handle));
  return handle;
}

static granule_node_info info_of(int node) {
  granule_node_info info;
  OK(granule_runtime_node(runtime, node, &info));
  return info;
}

static bool is_on(granule_handle *handle, int node) {
  bool answer;
  OK(granule_handle_is_on(handle, node, &answer));
  return answer;
}

/* Random tasks on random nodes give what they would one after another. */
static void test_dependencies(void) {
  enum { MATRICES = 5 };
  static int32_t values[MATRICES][ROWS][PITCH], expected[MATRICES][ROWS][PITCH];
  granule_handle *handles[MATRICES];
  memset(values, 1, sizeof values), memset(expected, 1, sizeof expected);
  for (int m = 0; m < MATRICES; m++) handles[m] = matrix_of(values[m], GRANULE_READ_WRITE);
  uint64_t random = 1;
  for (int32_t task = 0; task < 600; task++) {
    random = random * 6364136223846793005u + 1442695040888963407u;
    int to = (random >> 33) % MATRICES, from = (to + 1 + (random >> 40) % (MATRICES - 1)) % MATRICES;
    int node = (int)((random >> 48) % (nodes + 1)), fills = task % 9 == 0;
    granule_handle **operands = fills ? &handles[to] : LIST(handles[from], handles[to]);
    OK(node == nodes ? granule_submit(runtime, fills ? fill : mix, operands, &task)
                     : granule_submit_on(runtime, node, fills ? fill : mix, operands, &task));
    for (int i = 0; i < ROWS; i++)
      for (int j = 0; j < COLUMNS; j++)
        expected[to][i][j] = fills ? filled(task, i, j) : mixed(expected[from][i][j], expected[to][i][j]);
  }
  for (int m = 0; m < MATRICES; m++) OK(granule_handle_free(handles[m]));
  CHECK(memcmp(values, expected, sizeof values) == 0);
  for (int node = 0; node < nodes; node++) CHECK(info_of(node).tasks > 0 && !info_of(node).is_lost);
}

static void test_fetching_and_packing(int node) {
  static int32_t packed[COLUMNS][ROWS], again[ROWS][COLUMNS];
  granule_handle *x = unwritten(GRANULE_ORDER_C), *y = unwritten(GRANULE_ORDER_FORTRAN);
  REFUSED(granule_handle_pack(x, packed, sizeof packed, GRANULE_ORDER_C), "never been written");
  OK(granule_submit_on(runtime, node, fill, &x, &(int32_t){5}));
  OK(granule_wait(runtime));
  CHECK(is_on(x, node) && is_on(x, GRANULE_HOST) == (node == GRANULE_HOST));
  /* A refused unpack leaves the value where it is. */
  REFUSED(granule_handle_unpack(x, packed, sizeof packed - 4, GRANULE_ORDER_C), "bytes are needed");
  REFUSED(granule_handle_unpack(x, NULL, sizeof packed, GRANULE_ORDER_C), "null");
  REFUSED(granule_handle_unpack(x, packed, sizeof packed, 7), "order");
  OK(granule_handle_pack(x, packed, sizeof packed, GRANULE_ORDER_FORTRAN));

  OK(granule_submit_on(runtime, node, fill, &y, &(int32_t){0}));
  OK(granule_handle_unpack(y, packed, sizeof packed, GRANULE_ORDER_FORTRAN));
  CHECK(is_on(y, node) == (node == GRANULE_HOST));
  uint64_t before = info_of(node).bytes_received;
  OK(granule_handle_prefetch(y, node));
  OK(granule_wait(runtime));
  CHECK(is_on(y, node) && info_of(node).bytes_received - before == (node == GRANULE_HOST ? 0 : sizeof packed));
  OK(granule_submit_on(runtime, node, mix, LIST(x, y), NULL));
  OK(granule_handle_fetch(y, nodes - 1));
  CHECK(is_on(y, nodes - 1));
  OK(granule_handle_pack(y, again, sizeof again, GRANULE_ORDER_C));
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) CHECK(packed[j][i] == filled(5, i, j) && again[i][j] == mixed(packed[j][i], packed[j][i]));
  OK(granule_handle_free(x));
  OK(granule_handle_free(y));
}

static int copy_elements(void *data, const granule_tensor *operands, const void *value, int cores) {
  (void)data, (void)value, (void)cores;
  size_t size = operands[1].element_size;
  CHECK(size != 64 || (uintptr_t)operands[1].data % 64 == 0);
  return granule_tensor_copy(context, &operands[1], &operands[0]);
}

/* One kernel serves any element size. Every other element is taken, from the last. */
static void test_element_sizes(int node) {
  enum { LENGTH = 50 };
  granule_kernel *copy = kernel_of("copy", 2, (int[]){GRANULE_READ, GRANULE_WRITE}, 0, copy_elements, NULL);
  const size_t sizes[] = {1, 3, 24, 64, 1000};
  for (size_t *size = (size_t *)sizes; size < sizes + COUNT(sizes); size++) {
    unsigned char *source = malloc(2 * LENGTH * *size), *packed = malloc(LENGTH * *size);
    for (size_t at = 0; at < 2 * LENGTH * *size; at++) source[at] = at % 251;
    granule_handle *from, *to;
    granule_tensor reversed = {source + (2 * LENGTH - 1) * *size, *size, 1, (int64_t[]){LENGTH}, (int64_t[]){-2}};
    OK(granule_handle_register(runtime, &reversed, GRANULE_READ, &from));
    OK(granule_handle_new(runtime, *size, 1, reversed.shape, GRANULE_ORDER_C, &to));
    OK(granule_handle_prefetch(from, node));
    OK(granule_submit(runtime, copy, LIST(from, to), NULL));
    OK(granule_handle_fetch(to, node));
    OK(granule_handle_pack(to, packed, LENGTH * *size, GRANULE_ORDER_C));
    for (size_t i = 0; i < LENGTH; i++) CHECK(memcmp(packed + i * *size, source + (2 * (LENGTH - i) - 1) * *size, *size) == 0);
    /* Nothing reads the memory once this has returned, or the sanitizer would tell. */
    OK(granule_submit(runtime, copy, LIST(from, to), NULL));
    OK(granule_handle_free(from));
    free(source), free(packed);
    OK(granule_handle_free(to));
  }
  granule_kernel_free(copy);
}

static void test_tiles(void) {
  static int32_t values[ROWS][PITCH];
  granule_handle *whole = matrix_of(values, GRANULE_READ_WRITE), *tile, *part;
  REFUSED(granule_handle_unpartition(whole), "not partitioned");
  REFUSED(granule_handle_tile(whole, (int64_t[]){0, 0}, &tile), "not partitioned");
  REFUSED(granule_handle_partition(whole, (int64_t[]){16, 0}), "has no tiles");
  REFUSED(granule_handle_partition(whole, (int64_t[]){16, -1}), "negative");
  REFUSED(granule_handle_partition(whole, NULL), "null");
  for (int round = 0; round < 2; round++) {
    OK(granule_handle_partition(whole, (int64_t[]){16, 8}));
    REFUSED(granule_submit(runtime, fill, &whole, &(int32_t){0}), "partitioned");
    REFUSED(granule_handle_tile(whole, (int64_t[]){3, 0}, &tile), "[3, 0] in [3, 3]");
    for (int32_t number = 0; number < 9; number++) {
      OK(granule_handle_tile(whole, (int64_t[]){number / 3, number % 3}, &tile));
      OK(granule_submit_on(runtime, number % nodes, fill, &tile, &(int32_t){filled(round, number / 3 * 16, number % 3 * 8)}));
    }
    REFUSED(granule_handle_free(tile), "unpartition its parent");
    OK(granule_handle_partition(tile, (int64_t[]){2, 2}));
    OK(granule_handle_tile(tile, (int64_t[]){0, 0}, &part));
    OK(granule_submit_on(runtime, nodes - 1, fill, &part, &(int32_t){filled(round, 32, 16)}));
    /* Freeing joins too. */
    if (round == 0) OK(granule_handle_unpartition(whole)), OK(granule_handle_fetch(whole, GRANULE_HOST));
    else OK(granule_handle_free(whole));
    for (int i = 0; i < ROWS; i++)
      for (int j = 0; j < PITCH; j++) CHECK(values[i][j] == (j < COLUMNS ? filled(round, i, j) : 0));
  }
}

static void test_acquiring(void) {
  static int32_t values[ROWS][PITCH];
  granule_handle *x = matrix_of(values, GRANULE_READ_WRITE), *y = unwritten(GRANULE_ORDER_FORTRAN);
  granule_tensor seen;
  OK(granule_submit_on(runtime, nodes - 1, fill, &x, &(int32_t){1}));
  OK(granule_handle_acquire(x, GRANULE_READ, &seen));
  OK(granule_handle_acquire(x, GRANULE_READ, &seen));
  CHECK(seen.data == values && seen.strides[0] == PITCH && values[2][3] == filled(1, 2, 3));
  OK(granule_handle_acquire(y, GRANULE_WRITE, &seen));
  CHECK(seen.rank == 2 && seen.element_size == 4 && seen.shape[1] == COLUMNS && seen.strides[1] == ROWS);
  memset(seen.data, 0, 4 * ROWS * COLUMNS);
  REFUSED(granule_submit(runtime, mix, LIST(x, y), NULL), "operand 1: the data is acquired");
  OK(granule_handle_release(y));
  OK(granule_submit_on(runtime, nodes - 1, mix, LIST(x, y), NULL));
  OK(granule_handle_release(x));
  REFUSED(granule_submit(runtime, fill, &x, &(int32_t){0}), "acquired");
  OK(granule_handle_release(x));
  REFUSED(granule_handle_release(x), "not acquired");
  /* An unpack may read the handle's own memory. */
  OK(granule_handle_unpack(x, &values[0][1], 4 * ROWS * COLUMNS, GRANULE_ORDER_C));
  CHECK(values[0][0] == filled(1, 0, 1) && values[1][3] == filled(1, 1, 1));
  OK(granule_handle_acquire(y, GRANULE_READ_WRITE, &seen));
  CHECK(AT(seen, 2, 3) == filled(1, 2, 3));
  OK(granule_handle_free(x));
  OK(granule_handle_free(y));
}

static int refuse_grid(void *data, const granule_tensor *operands, const void *value, granule_grid *grid) {
  (void)data, (void)operands, (void)value, (void)grid;
  REFUSED(granule_wait(runtime), "function of a kernel");
  return 9;
}

static void test_failures(void) {
  static int32_t values[ROWS][PITCH];
  granule_handle *x = matrix_of(values, GRANULE_READ_WRITE), *y = unwritten(GRANULE_ORDER_C);
  granule_kernel *failing = kernel_of("failing", 1, (int[]){GRANULE_WRITE}, sizeof(int), answer, NULL);
  granule_tensor seen;
  OK(granule_submit(runtime, fill, &y, &(int32_t){0}));
  OK(granule_submit(runtime, failing, &x, &(int){42}));
  OK(granule_submit(runtime, mix, LIST(x, y), NULL));
  FAILS(granule_wait(runtime), 42, "task `failing` failed on cpu: its function returned 42");
  OK(granule_wait(runtime));
  FAILS(granule_handle_acquire(y, GRANULE_READ, &seen), 42, "`failing`");
  OK(granule_submit(runtime, fill, &y, &(int32_t){0}));
  OK(granule_handle_fetch(y, GRANULE_HOST));
  FAILS(granule_handle_free(x), 42, "not written back");

  for (int node = 1; node < nodes; node++) {
    FAILS(granule_submit_on(runtime, node, failing, &y, &(int){0}), GRANULE_NO_DEVICE, info_of(node).label);
    granule_kernel *broken = kernel_of("broken", 1, (int[]){GRANULE_WRITE}, 4, NULL, NULL);
    granule_kernel *gridless = kernel_of("gridless", 1, (int[]){GRANULE_WRITE}, 4, NULL, NULL);
    OK(granule_kernel_add_source(broken, DEVICES, "GRANULE_KERNEL void fill() { misspelt; }", "fill", each_element, NULL));
    OK(granule_submit_on(runtime, node, broken, &y, &(int32_t){0}));
    FAILS(granule_wait(runtime), GRANULE_COMPILE_ERROR, "misspelt");
    OK(granule_kernel_add_source(gridless, DEVICES, SOURCE, "fill", refuse_grid, NULL));
    OK(granule_submit_on(runtime, node, gridless, &y, &(int32_t){0}));
    FAILS(granule_wait(runtime), 9, "grid's function returned 9");
    granule_kernel_free(broken), granule_kernel_free(gridless);
  }
  granule_kernel_free(failing);
  OK(granule_handle_free(y));
}

static int call_back_in(void *data, const granule_tensor *operands, const void *value, int cores) {
  (void)data, (void)operands, (void)value, (void)cores;
  REFUSED(granule_wait(runtime), "from a task");
  REFUSED(granule_runtime_free(runtime), "from a task");
  return 0;
}

static double negative_flops(void *data, const granule_tensor *operands, const void *value) {
  (void)data, (void)operands, (void)value;
  return -1;
}

static void test_refusals(void) {
  static int32_t values[ROWS][PITCH];
  granule_runtime *other;
  granule_kernel *kernel;
  granule_handle *x = matrix_of(values, GRANULE_READ), *y = unwritten(GRANULE_ORDER_C), *refused;
  int32_t zero = 0;
  int64_t ones[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
  uint64_t tasks = info_of(GRANULE_HOST).tasks;

  REFUSED(granule_runtime_new(NULL, NULL, &other), "context is null");
  REFUSED(granule_runtime_new(context, &(granule_runtime_options){.backends = 8}, &other), "backend is unknown");
  REFUSED(granule_runtime_new(context, &(granule_runtime_options){.reserved = {0, 1}}, &other), "reserved");
  REFUSED(granule_runtime_nodes(NULL), "runtime is null");
  REFUSED(granule_runtime_node(runtime, nodes, &(granule_node_info){0}), "no such node");
  REFUSED(granule_context_free(context), "has a runtime");

  REFUSED(granule_handle_register(runtime, &(granule_tensor){values, 4, 1, ones, ones}, GRANULE_WRITE, &refused), "registered as");
  REFUSED(granule_handle_register(runtime, &(granule_tensor){values, 4, 1, ones, ones}, 0, &refused), "mode is unknown");
  REFUSED(granule_handle_register(runtime, &(granule_tensor){NULL, 4, 1, ones, ones}, GRANULE_READ, &refused), "data is null");
  REFUSED(granule_handle_register(runtime, &(granule_tensor){values, 4, 9, ones, ones}, GRANULE_READ, &refused), "8");
  REFUSED(granule_handle_register(runtime, &(granule_tensor){values, 4, 2, (int64_t[]){2, 2}, ones}, GRANULE_READ_WRITE, &refused), "overlap");
  REFUSED(granule_handle_register(runtime, &(granule_tensor){values, 8, 1, (int64_t[]){2}, (int64_t[]){INT64_MAX / 2}}, GRANULE_READ, &refused), "exceeds");
  REFUSED(granule_handle_new(runtime, 0, 1, ones, GRANULE_ORDER_C, &refused), "1 byte to 1 MiB");
  REFUSED(granule_handle_new(runtime, (1 << 20) + 1, 1, ones, GRANULE_ORDER_C, &refused), "1 byte to 1 MiB");
  REFUSED(granule_handle_new(runtime, 4, 9, ones, GRANULE_ORDER_C, &refused), "at most 8 axes");
  REFUSED(granule_handle_new(runtime, 4, 1, (int64_t[]){INT64_MAX / 2}, GRANULE_ORDER_C, &refused), "exceeds");
  REFUSED(granule_handle_new(runtime, 4, 1, ones, 2, &refused), "order");
  granule_handle *vast;
  OK(granule_handle_new(runtime, 1, 1, (int64_t[]){(int64_t)1 << 40}, GRANULE_ORDER_C, &vast));
  REFUSED(granule_handle_partition(vast, ones), "at most 16777216 tiles");
  OK(granule_handle_free(vast));
  REFUSED(granule_handle_prefetch(x, -1), "no such node");
  REFUSED(granule_handle_fetch(NULL, 0), "handle is null");
  CHECK(refused == NULL && other == NULL);

  REFUSED(granule_kernel_new("", 0, NULL, 0, &kernel), "name");
  REFUSED(granule_kernel_new("k", 1, NULL, 0, &kernel), "modes are null");
  REFUSED(granule_kernel_new("k", 1, (int[]){4}, 0, &kernel), "mode is unknown");
  REFUSED(granule_kernel_new("k", GRANULE_MAX_OPERANDS + 1, NULL, 0, &kernel), "GRANULE_MAX_OPERANDS");
  REFUSED(granule_kernel_new("k", 0, NULL, GRANULE_MAX_VALUE_SIZE + 1, &kernel), "GRANULE_MAX_VALUE_SIZE");
  kernel = kernel_of("refused", 0, NULL, 0, NULL, NULL);
  REFUSED(granule_kernel_add_cpu(kernel, "plain", NULL, NULL), "function is null");
  REFUSED(granule_kernel_add_source(kernel, GRANULE_CPU | GRANULE_CUDA, SOURCE, "fill", each_element, NULL), "backends");
  REFUSED(granule_kernel_add_source(kernel, DEVICES, "\xff", "fill", each_element, NULL), "UTF-8");
  REFUSED(granule_kernel_add_source(kernel, DEVICES, SOURCE, "fill", NULL, NULL), "grid");
  REFUSED(granule_kernel_set_model_kind(kernel, 99), "kind");
  REFUSED(granule_kernel_set_model_kind(kernel, GRANULE_MODEL_COMMON), "granule_model_define");
  REFUSED(granule_kernel_set_parameters(kernel, 9, NULL, NULL), "1 to 8");
  FAILS(granule_submit(runtime, kernel, NULL, NULL), GRANULE_NO_DEVICE, "cannot run on any node");
  OK(granule_kernel_add_cpu(kernel, "plain", call_back_in, NULL));

  OK(granule_runtime_new(context, &(granule_runtime_options){.backends = GRANULE_CPU}, &other));
  REFUSED(granule_submit(other, fill, &y, &zero), "another runtime's: operand 0");
  OK(granule_runtime_free(other));
  REFUSED(granule_submit(runtime, NULL, &y, &zero), "kernel is null");
  REFUSED(granule_submit(runtime, fill, NULL, &zero), "operands are null");
  REFUSED(granule_submit(runtime, mix, LIST(x, NULL), NULL), "operand 1");
  REFUSED(granule_submit(runtime, fill, &y, NULL), "value is null");
  REFUSED(granule_submit(runtime, fill, &x, &zero), "read-only");
  REFUSED(granule_submit(runtime, mix, LIST(x, y), NULL), "never been written");
  REFUSED(granule_submit_on(runtime, nodes, fill, &y, &zero), "no such node");
  OK(granule_wait(runtime));
  CHECK(info_of(GRANULE_HOST).tasks == tasks);
  OK(granule_submit(runtime, fill, &y, &zero));
  REFUSED(granule_submit(runtime, mix, LIST(y, y), NULL), "the same data");

  for (int task = 0; task < 100; task++) OK(granule_submit(runtime, kernel, NULL, NULL));
  OK(granule_kernel_set_flops(kernel, negative_flops, NULL));
  REFUSED(granule_submit(runtime, kernel, NULL, NULL), "flops");
  granule_kernel_free(kernel);
  OK(granule_wait(runtime));
  OK(granule_handle_free(x));
  OK(granule_handle_free(y));
}

struct large_value {
  _Alignas(64) unsigned char bytes[GRANULE_MAX_VALUE_SIZE];
};

static int add_up(void *data, const granule_tensor *operands, const void *value, int cores) {
  (void)cores;
  const struct large_value *large = value;
  for (size_t number = 0; number < GRANULE_MAX_OPERANDS; number++) *(int *)data += *(int *)operands[number].data;
  *(int *)data += large->bytes[GRANULE_MAX_VALUE_SIZE - 1];
  return 0;
}

static void test_the_largest_task(void) {
  static struct large_value large = {.bytes[GRANULE_MAX_VALUE_SIZE - 1] = 200};
  int modes[GRANULE_MAX_OPERANDS], numbers[GRANULE_MAX_OPERANDS], total = 0;
  granule_handle *handles[GRANULE_MAX_OPERANDS];
  for (int number = 0; number < GRANULE_MAX_OPERANDS; number++) {
    modes[number] = GRANULE_READ, numbers[number] = number;
    OK(granule_handle_register(runtime, &(granule_tensor){&numbers[number], sizeof(int), 0, NULL, NULL}, GRANULE_READ, &handles[number]));
  }
  granule_kernel *kernel = kernel_of("largest", GRANULE_MAX_OPERANDS, modes, sizeof large, add_up, &total);
  OK(granule_submit(runtime, kernel, handles, &large));
  for (int number = 0; number < GRANULE_MAX_OPERANDS; number++) OK(granule_handle_free(handles[number]));
  CHECK(total == 63 * 64 / 2 + 200);
  granule_kernel_free(kernel);
}

static int note_cores(void *data, const granule_tensor *operands, const void *value, int cores) {
  (void)operands, (void)value;
  __atomic_fetch_or((int *)data, cores, __ATOMIC_RELAXED);
  return 0;
}

static double flops_of_value(void *data, const granule_tensor *operands, const void *value) {
  CHECK(operands->data == NULL && operands->shape[0] == ROWS && operands->element_size == 4);
  *(int *)data += *(const int *)value + 1;
  return 1000;
}

/* Each implementation is tried, and a task needs nobody to wait for it. */
static void test_implementations(void) {
  int first = 0, second = 0, cores = 0, counted = 0;
  granule_handle *x = unwritten(GRANULE_ORDER_C);
  granule_kernel *kernel = kernel_of("choice", 1, (int[]){GRANULE_WRITE}, sizeof(int), answer, &first);
  OK(granule_kernel_set_flops(kernel, flops_of_value, &counted));
  OK(granule_kernel_set_model_kind(kernel, GRANULE_MODEL_POWER));
  OK(granule_submit(runtime, kernel, &x, &(int){0}));
  while (LOAD(&first) == 0) burn(1000);
  OK(granule_kernel_add_cpu(kernel, "other", answer, &second));
  OK(granule_kernel_add_cpu_parallel(kernel, "wide", note_cores, &cores));
  for (int task = 0; task < 200; task++) OK(granule_submit(runtime, kernel, &x, &(int){0}));
  OK(granule_wait(runtime));
  CHECK(first > 1 && second > 0 && cores > 1 && counted == 201);
  granule_kernel_free(kernel);
  OK(granule_handle_free(x));
}

static void rows_and_two(void *data, const granule_tensor *operands, const void *value, double *parameters) {
  (void)data, (void)value;
  parameters[0] = (double)operands->shape[0], parameters[1] = 2;
}

/* Buffers list their fastest axis first. */
static uint64_t size_by_implementation(void *data, const granule_arch *arch, int implementation, const granule_work *work) {
  (void)data, (void)arch;
  return work->buffers[0].lengths[implementation];
}

/* Implementation 1 is the faster, as long as it is told the task's own size and parameters. */
static double cost_of(void *data, const granule_arch *arch, int implementation, const granule_work *work) {
  (void)data, (void)arch;
  REFUSED(granule_wait(runtime), "or a model");
  CHECK(work->size == (implementation == 0 ? COLUMNS : ROWS) && work->parameters[0] == ROWS && work->parameters[1] == 2);
  return implementation == 0 ? 1e6 : 1e3;
}

/* A model that is defined under a kernel's name describes and places its tasks. */
static void test_defined_models(void) {
  int calls[2] = {0, 0};
  granule_model *model;
  granule_prediction guess;
  granule_handle *x = unwritten(GRANULE_ORDER_C);
  granule_model_definition given = {.kind = GRANULE_MODEL_PER_ARCH, .size = size_by_implementation, .cost = cost_of};
  OK(granule_model_define(context, "given", &given, &model));
  granule_kernel *kernel = kernel_of("given", 1, (int[]){GRANULE_WRITE}, 0, answer, &calls[0]);
  OK(granule_kernel_add_cpu(kernel, "other", answer, &calls[1]));
  OK(granule_kernel_set_parameters(kernel, 2, rows_and_two, NULL));
  for (int task = 0; task < 20; task++) OK(granule_submit(runtime, kernel, &x, NULL));
  OK(granule_wait(runtime));
  CHECK(calls[0] == 0 && calls[1] == 20);
  granule_kernel_free(kernel);

  OK(granule_model_define(context, "fitted", &(granule_model_definition){.kind = GRANULE_MODEL_MULTIPLE}, &model));
  kernel = kernel_of("fitted", 1, (int[]){GRANULE_WRITE}, 0, answer, NULL);
  REFUSED(granule_submit(runtime, kernel, &x, NULL), "wrong number of parameters");
  OK(granule_kernel_set_parameters(kernel, 2, rows_and_two, NULL));
  OK(granule_submit(runtime, kernel, &x, NULL));
  OK(granule_wait(runtime));
  granule_shape shape = {.element_size = 4, .rank = 2, .lengths = (size_t[]){COLUMNS, ROWS}};
  granule_work work = {.buffers = &shape, .buffer_count = 1, .parameters = (double[]){ROWS, 2}, .parameter_count = 2};
  granule_arch arch = info_of(GRANULE_HOST).arch;
  OK(granule_model_predict_work(model, &arch, 0, &work, &guess));
  CHECK(guess.samples == 1);
  granule_kernel_free(kernel);
  OK(granule_handle_free(x));
}

int main(int count, char **arguments) {
  CHECK(count == 2 || count == 3);
  granule_config *config = granule_config_new();
  OK(granule_config_set_threads(config, 4));
  OK(granule_config_set_model_dir(config, arguments[1]));
  OK(granule_context_new(config, &context));
  granule_config_free(config);
  OK(granule_runtime_new(context, &(granule_runtime_options){.backends = count == 2 ? GRANULE_CPU : 0, .pending_tasks = 64}, &runtime));
  nodes = granule_runtime_nodes(runtime);
  CHECK(count == 2 ? nodes == 1 : nodes > atoi(arguments[2]));
  CHECK(strcmp(info_of(GRANULE_HOST).label, "cpu") == 0 && info_of(GRANULE_HOST).context == NULL);
  fill = kernel_of("fill", 1, (int[]){GRANULE_WRITE}, sizeof(int32_t), fill_on_cpu, NULL);
  mix = kernel_of("mix", 2, (int[]){GRANULE_READ, GRANULE_READ_WRITE}, 0, mix_on_cpu, NULL);
  add_source(fill, "fill", NULL), add_source(mix, "blend", "in groups");

  test_dependencies();
  for (int node = 0; node < nodes; node++) test_fetching_and_packing(node), test_element_sizes(node);
  test_tiles();
  test_acquiring();
  test_failures();
  test_refusals();
  test_the_largest_task();
  test_implementations();
  test_defined_models();

  /* Freeing the runtime brings data home, frees its handles, and reports a failure that nobody has asked about. */
  static int32_t values[ROWS][PITCH];
  granule_kernel *failing = kernel_of("late", 0, NULL, sizeof(int), answer, NULL);
  OK(granule_submit_on(runtime, nodes - 1, fill, LIST(matrix_of(values, GRANULE_READ_WRITE)), &(int32_t){3}));
  OK(granule_submit(runtime, failing, NULL, &(int){6}));
  granule_kernel_free(fill), granule_kernel_free(mix), granule_kernel_free(failing);
  FAILS(granule_runtime_free(runtime), 6, "`late`");
  CHECK(values[ROWS - 1][1] == filled(3, ROWS - 1, 1));
  OK(granule_context_free(context));
  printf("tasks: ok on %d nodes\n", nodes);
  return 0;
}
