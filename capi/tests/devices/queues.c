/* The user's own buffers and queues, on the first OpenCL device and on the first CUDA one. It needs two of each. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "../check.h"

int cuCtxPushCurrent_v2(void *context), cuCtxPopCurrent_v2(void **context);
int cuMemAlloc_v2(void **address, size_t bytes), cuMemFree_v2(void *address);
int cuStreamCreate(void **stream, unsigned flags), cuStreamDestroy_v2(void *stream);
int cuEventCreate(void **event, unsigned flags), cuEventDestroy_v2(void *event);
int cuEventRecord(void *event, void *stream), cuEventSynchronize(void *event);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, void *stream);

enum { SIDE = 128, LENGTH = SIDE * SIDE, BYTES = 4 * LENGTH, DEVICE = 1 };

static granule_runtime *runtime;
static bool is_cuda;
static granule_node_info device;
static void *queue, *buffers[2];

/* The user's own commands. None waits but `finish`. */
static void put(void *buffer, const int32_t *values) {
  OK(is_cuda ? cuMemcpyHtoDAsync_v2(buffer, values, BYTES, queue)
             : clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, values, 0, NULL, NULL));
}

static void get(int32_t *values, void *buffer) {
  OK(is_cuda ? cuMemcpyDtoHAsync_v2(values, buffer, BYTES, queue)
             : clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, values, 0, NULL, NULL));
}

static void finish(void) {
  void *event;
  OK(is_cuda ? cuEventCreate(&event, 1) || cuEventRecord(event, queue) || cuEventSynchronize(event) || cuEventDestroy_v2(event)
             : clFinish(queue));
}

struct layout {
  size_t offset;
  int64_t strides[2];
};

static const int64_t SHAPE[] = {40, 70};
/* Drivers copy between the first three as rectangles. The others are transposed, reversed and sparse. */
static const struct layout LAYOUTS[] = {
    {0, {70, 1}}, {3, {SIDE, 1}}, {LENGTH / 2, {SIDE, 1}}, {5, {1, SIDE}}, {LENGTH - 1, {-SIDE, -1}}, {1, {300, 3}},
};

static granule_node_tensor tensor_of(int node, void *buffer, const struct layout *layout) {
  return (granule_node_tensor){node, buffer, BYTES, layout->offset, 4, 2, SHAPE, layout->strides, {0}};
}

static size_t position(const struct layout *layout, int64_t i, int64_t j) {
  return (size_t)((int64_t)layout->offset + i * layout->strides[0] + j * layout->strides[1]);
}

static int32_t source[LENGTH], blank[LENGTH], target[LENGTH], expected[LENGTH];

static void expect_copy(const int32_t *before, const struct layout *to, const struct layout *from) {
  memcpy(expected, before, BYTES);
  for (int64_t i = 0; i < SHAPE[0]; i++)
    for (int64_t j = 0; j < SHAPE[1]; j++) expected[position(to, i, j)] = source[position(from, i, j)];
}

enum route { UP, DOWN, ACROSS, WITHIN };

/* The copy comes after the commands that fill both buffers, and before those that read or overwrite them. */
static void test_copy(enum route route, const struct layout *to, const struct layout *from) {
  void *to_buffer = route == DOWN ? (void *)target : buffers[route != WITHIN];
  granule_node_tensor to_tensor = tensor_of(route == DOWN ? GRANULE_HOST : DEVICE, to_buffer, to);
  granule_node_tensor from_tensor = route == UP ? tensor_of(GRANULE_HOST, source, from) : tensor_of(DEVICE, buffers[0], from);
  memset(target, 1, BYTES);
  put(buffers[0], source), put(buffers[1], blank), get(target, buffers[1]);
  OK(granule_queue_copy(runtime, queue, &to_tensor, &from_tensor));
  if (route != DOWN) get(target, to_buffer);
  put(buffers[0], blank);
  finish();
  expect_copy(route == WITHIN ? source : blank, to, from);
  CHECK(memcmp(target, expected, BYTES) == 0);
}

/* OpenCL's queue is held by an event. The mock of CUDA's driver runs nothing until it is waited for. */
static void test_that_rectangles_do_not_wait(void) {
  granule_node_tensor to = tensor_of(GRANULE_HOST, target, &LAYOUTS[1]), from = tensor_of(DEVICE, buffers[0], &LAYOUTS[2]);
  cl_event gate = is_cuda ? NULL : clCreateUserEvent(device.context, NULL);
  if (!is_cuda) OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
  memset(target, 0, BYTES);
  put(buffers[0], source);
  OK(granule_queue_copy(runtime, queue, &to, &from));
  CHECK(memcmp(target, blank, BYTES) == 0);
  if (!is_cuda) OK(clSetUserEventStatus(gate, CL_COMPLETE) || clReleaseEvent(gate));
  finish();
  expect_copy(blank, &LAYOUTS[1], &LAYOUTS[2]);
  CHECK(memcmp(target, expected, BYTES) == 0);
}

/* A handle whose home is the user's buffer is packed from there, and unpacked to there. */
static void test_handle(const struct layout *layout) {
  granule_node_tensor tensor = tensor_of(DEVICE, buffers[0], layout);
  size_t bytes = 4 * (size_t)(SHAPE[0] * SHAPE[1]);
  granule_handle *handle;
  put(buffers[0], source), finish();
  memset(target, 0, BYTES);
  OK(granule_handle_register_on(runtime, &tensor, GRANULE_READ_WRITE, &handle));
  OK(granule_handle_pack(handle, target, bytes, GRANULE_ORDER_C));
  expect_copy(blank, &LAYOUTS[0], layout);
  CHECK(memcmp(target, expected, BYTES) == 0);
  OK(granule_handle_unpack(handle, source, bytes, GRANULE_ORDER_C));
  OK(granule_handle_free(handle));
  get(target, buffers[0]), finish();
  expect_copy(source, layout, &LAYOUTS[0]);
  CHECK(memcmp(target, expected, BYTES) == 0);
}

/* Partitioning goes through the host, but must not make the runtime write a read-only buffer afterwards. */
static void test_read_only_handle(void) {
  granule_node_tensor tensor = tensor_of(DEVICE, buffers[0], LAYOUTS);
  granule_handle *handle, *tile;
  granule_node_info before, after;
  int32_t row[70];
  put(buffers[0], source), finish();
  OK(granule_runtime_node(runtime, DEVICE, &before));
  OK(granule_handle_register_on(runtime, &tensor, GRANULE_READ, &handle));
  OK(granule_handle_partition(handle, (int64_t[]){1, 70}) || granule_handle_tile(handle, (int64_t[]){2, 0}, &tile));
  OK(granule_handle_pack(tile, row, sizeof row, GRANULE_ORDER_C));
  OK(granule_handle_unpartition(handle) || granule_handle_fetch(handle, DEVICE) || granule_handle_free(handle));
  OK(granule_runtime_node(runtime, DEVICE, &after));
  CHECK(memcmp(row, source + 140, sizeof row) == 0 && after.bytes_received == before.bytes_received);
}

static void test_refusals(void) {
  const granule_node_tensor host = tensor_of(GRANULE_HOST, target, LAYOUTS), good = tensor_of(DEVICE, buffers[0], LAYOUTS);
  granule_node_tensor bad;
  granule_handle *handle;
#define REFUSED_WITH(change, words) (bad = good, bad.change, REFUSED(granule_queue_copy(runtime, queue, &bad, &good), words))
  REFUSED(granule_queue_copy(runtime, queue, &host, &host), "both tensors are on the host");
  REFUSED(granule_queue_copy(runtime, queue, NULL, &host), "tensor is null");
  REFUSED_WITH(node = 2, "two devices");
  REFUSED_WITH(node = 9, "no such node");
  REFUSED_WITH(buffer = NULL, "null");
  REFUSED_WITH(offset = LENGTH - 10, "buffer");
  REFUSED_WITH(element_size = 2, "differ in shape or element size");
  REFUSED_WITH(strides = ((int64_t[]){1, 1}), "overlap");
  REFUSED_WITH(reserved[1] = 1, "reserved");
  bad = good, bad.bytes = 8;
  REFUSED(granule_handle_register_on(runtime, &bad, GRANULE_READ, &handle), "buffer");
  if (is_cuda) return;
  REFUSED_WITH(bytes = BYTES + 1, "the buffer has 65536 bytes, not 65537");
  cl_context elsewhere = clCreateContext(NULL, 1, (cl_device_id *)&device.device, NULL, NULL, NULL);
  REFUSED_WITH(buffer = clCreateBuffer(elsewhere, CL_MEM_READ_WRITE, BYTES, NULL, NULL), "not in the context of opencl0");
  OK(clReleaseMemObject(bad.buffer) || clReleaseContext(elsewhere));
  granule_node_info other;
  OK(granule_runtime_node(runtime, 2, &other));
  cl_command_queue foreign = clCreateCommandQueue(other.context, other.device, 0, NULL);
  cl_command_queue unordered = clCreateCommandQueue(device.context, device.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  REFUSED(granule_queue_copy(runtime, NULL, &good, &host), "queue is null");
  REFUSED(granule_queue_copy(runtime, foreign, &good, &host), "another context or device");
  REFUSED(granule_queue_copy(runtime, unordered, &good, &host), "out of order");
  OK(clReleaseCommandQueue(foreign) || clReleaseCommandQueue(unordered));
}

static void test_backend(int backend) {
  granule_context *context;
  OK(granule_context_current(&context));
  OK(granule_runtime_new(context, &(granule_runtime_options){.backends = backend}, &runtime));
  OK(granule_runtime_node(runtime, DEVICE, &device));
  is_cuda = backend == GRANULE_CUDA;
  CHECK(strcmp(device.label, is_cuda ? "cuda0" : "opencl0") == 0 && device.memory > 0);
  if (is_cuda) OK(cuCtxPushCurrent_v2(device.context) || cuStreamCreate(&queue, 1));
  else queue = clCreateCommandQueue(device.context, device.device, 0, NULL);
  for (int number = 0; number < 2; number++) {
    if (is_cuda) OK(cuMemAlloc_v2(&buffers[number], BYTES));
    else buffers[number] = clCreateBuffer(device.context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
  }

  for (size_t to = 0; to < COUNT(LAYOUTS); to++) {
    for (size_t from = 0; from < COUNT(LAYOUTS); from++)
      for (enum route route = UP; route <= WITHIN; route++) test_copy(route, &LAYOUTS[to], &LAYOUTS[from]);
    test_handle(&LAYOUTS[to]);
  }
  test_that_rectangles_do_not_wait();
  test_read_only_handle();
  test_refusals();

  for (int number = 0; number < 2; number++) OK(is_cuda ? cuMemFree_v2(buffers[number]) : clReleaseMemObject(buffers[number]));
  OK(is_cuda ? cuStreamDestroy_v2(queue) || cuCtxPopCurrent_v2(&(void *){NULL}) : clReleaseCommandQueue(queue));
  OK(granule_runtime_free(runtime));
}

int main(void) {
  for (int32_t at = 0; at < LENGTH; at++) source[at] = at + 1;
  test_backend(GRANULE_OPENCL);
  test_backend(GRANULE_CUDA);
  return puts("queues: ok") < 0;
}
