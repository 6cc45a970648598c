/* Granule: parallel loops that measure themselves and pick their own granularity. The manual is docs/c-api.md.
 * Licensed under MIT or Apache-2.0. Generated from capi/src by capi/make-header; do not edit.
 *
 * The contract of every function:
 * - One that returns `int` returns a status, and `granule_last_error` explains a failure. A null pointer is
 *   refused unless said otherwise. Any other pointer must be valid, and its context not yet freed.
 * - A call has ended when it returns, and all that its callbacks wrote is then visible to the caller.
 * - Callbacks run on any of the context's threads, several at once, and may start further loops. They must return
 *   normally: no longjmp, no exception, no thread exit.
 * - A callback returns 0 to go on. Any other code stops that call and no other: work not yet started may be
 *   dropped, and the call returns one such code once all started work has ended. Use positive codes, so as not
 *   to mistake them for the library's.
 */

#ifndef GRANULE_H
#define GRANULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The version of this header. `granule_version` tells the library's. */
#define GRANULE_VERSION_MAJOR 0
#define GRANULE_VERSION_MINOR 1
#define GRANULE_VERSION_PATCH 0
#define GRANULE_VERSION_STRING "0.1.0"

/**
 * Success. The library's own failures are negative. Any other status is a body's code, passed on unchanged.
 */
#define GRANULE_OK 0

/**
 * An argument was null or out of range. Nothing was done.
 */
#define GRANULE_INVALID_ARGUMENT -1

/**
 * There was too little memory or storage. Nothing was done.
 */
#define GRANULE_OUT_OF_MEMORY -2

/**
 * A fault in the library itself. The call may be half done.
 */
#define GRANULE_INTERNAL_ERROR -3

/**
 * A file could not be written. After `granule_context_sync`, nothing has been lost and the call may be repeated.
 * After `granule_context_free`, the context is gone, with what it had not saved. Freestanding, the flash could not
 * be used.
 */
#define GRANULE_FILE_ERROR -4

/**
 * There is no such driver or node, or none that can run the kernel.
 */
#define GRANULE_NO_DEVICE -5

/**
 * A kernel's source did not compile. The text has the compiler's log.
 */
#define GRANULE_COMPILE_ERROR -6

/**
 * A driver or the system refused a call.
 */
#define GRANULE_DRIVER_ERROR -7

/**
 * A device has stopped working for good. The text lists the data that was only there.
 */
#define GRANULE_DEVICE_LOST -8

/**
 * A report as a table for people.
 */
#define GRANULE_REPORT_TEXT 0

/**
 * A report as JSON.
 */
#define GRANULE_REPORT_JSON 1

/**
 * The host's cores. Each backend is a bit.
 */
#define GRANULE_CPU 1

/**
 * OpenCL devices.
 */
#define GRANULE_OPENCL 2

/**
 * CUDA devices.
 */
#define GRANULE_CUDA 4

/**
 * The most parameters that a task has.
 */
#define GRANULE_MAX_PARAMETERS 8

/**
 * A model that fits a constant plus a multiple of each term. It needs `granule_model_define`, as do the next two.
 */
#define GRANULE_MODEL_MULTIPLE 3

/**
 * A model whose cost function gives the time on one CPU core. That is divided by the cores, or by 13.33 for CUDA and 12.22
 * for OpenCL. It learns nothing.
 */
#define GRANULE_MODEL_COMMON 4

/**
 * A model whose cost function gives the time on each architecture. It learns nothing.
 */
#define GRANULE_MODEL_PER_ARCH 5

/**
 * The most terms that a multiple regression has, besides its constant.
 */
#define GRANULE_MAX_TERMS 16

/**
 * Samples that are times.
 */
#define GRANULE_UNIT_MICROSECONDS 0

/**
 * Samples that are energies. Whatever this header calls microseconds is then joules.
 */
#define GRANULE_UNIT_JOULES 1

/**
 * The fit that predicts from sizes.
 */
#define GRANULE_AXIS_SIZE 0

/**
 * The fit that predicts from flops.
 */
#define GRANULE_AXIS_FLOPS 1

/**
 * A static schedule for subtasks that cost little: up to 64 for each thread, so that skewed work balances.
 *
 * Under any static schedule, a loop of n items calls its body exactly once for each of the k subtasks, even on
 * an empty range. The ranges follow the subtasks' order; the first n % k hold n / k + 1 items, the rest n / k.
 */
#define GRANULE_STATIC 0

/**
 * A static schedule for subtasks that each fill and merge an array: up to 4 for each thread.
 */
#define GRANULE_STATIC_COARSE 1

/**
 * A static schedule with at most one subtask for each thread, as a histogram needs.
 */
#define GRANULE_STATIC_PER_THREAD 2

/**
 * Each item is covered once, in any ranges. Many calls get the same subtask number, even at the same time, so keep
 * partial results by worker. In a reproducible context it is a static schedule of up to 256 subtasks.
 */
#define GRANULE_DYNAMIC 3

/**
 * A static schedule with one subtask.
 */
#define GRANULE_STATIC_SINGLE 4

/**
 * The `subtask` of a call that no other call of its loop overlaps.
 */
#define GRANULE_ALONE -1

/**
 * The most axes that a tensor may have.
 */
#define GRANULE_MAX_RANK 32

/**
 * The packed order in which the last axis varies fastest.
 */
#define GRANULE_ORDER_C 0

/**
 * The packed order in which the first axis varies fastest, as in StarPU.
 */
#define GRANULE_ORDER_FORTRAN 1

/**
 * A model that predicts from the measured sizes on either side. It assumes the least.
 */
#define GRANULE_MODEL_HISTORY 0

/**
 * A model that fits `alpha * n^beta`.
 */
#define GRANULE_MODEL_POWER 1

/**
 * A model that fits `a * n^b + c`.
 */
#define GRANULE_MODEL_POWER_PLUS_CONSTANT 2

/**
 * A prediction with too few samples behind it to have a time.
 */
#define GRANULE_BASIS_UNKNOWN 0

/**
 * A prediction from samples of this very size.
 */
#define GRANULE_BASIS_MEASURED 1

/**
 * A prediction from samples of smaller and larger sizes.
 */
#define GRANULE_BASIS_INTERPOLATED 2

/**
 * A prediction from samples of only smaller or only larger sizes.
 */
#define GRANULE_BASIS_EXTRAPOLATED 3

/**
 * A prediction from your cost function.
 */
#define GRANULE_BASIS_GIVEN 4

/**
 * The access mode of data that is only read.
 */
#define GRANULE_READ 1

/**
 * The access mode of data that is replaced without being read, so that nothing need be copied first.
 */
#define GRANULE_WRITE 2

/**
 * The access mode of data that is updated.
 */
#define GRANULE_READ_WRITE 3

/**
 * The node that is main memory, with the context's threads. Devices follow from 1.
 */
#define GRANULE_HOST 0

/**
 * The most operands that a kernel may have.
 */
#define GRANULE_MAX_OPERANDS 64

/**
 * The most bytes in a kernel's value. A device may allow fewer.
 */
#define GRANULE_MAX_VALUE_SIZE 4096

/**
 * The bytes in each read and write of a `granule_flash`.
 */
#define GRANULE_BLOCK_BYTES 256

/**
 * Settings for new contexts. One thread at a time may change it. Not freestanding.
 */
typedef struct granule_config granule_config;

/**
 * A pool of threads, and what it has learned. Any number of threads may call one context at once.
 */
typedef struct granule_context granule_context;

/**
 * A tensor that a runtime copies to the nodes that need it. It has up to 8 axes, and elements of 1 byte to 1 MiB.
 */
typedef struct granule_handle granule_handle;

/**
 * An operation on some handles and one value, with any number of implementations that all give the same result. It
 * belongs to no runtime. It may be submitted by several threads at once, but not while it is changed. Not freestanding.
 */
typedef struct granule_kernel granule_kernel;

/**
 * How long some operation of yours takes, by its size and implementation. Any thread may use it, but no interrupt.
 */
typedef struct granule_model granule_model;

/**
 * How a prepared operation runs its loops.
 */
typedef struct granule_plan granule_plan;

/**
 * The host and some devices, which run tasks on handles. Any thread may call a runtime and its handles, but not
 * from a task, a loop's body, or a function of a kernel or a model. Calls take turns, so one that waits holds up the others.
 * Not freestanding.
 */
typedef struct granule_runtime granule_runtime;

/**
 * A loop's name. A context learns, saves and profiles costs by site, so give each loop that
 * does different work its own.
 */
typedef struct granule_site granule_site;

/**
 * Does one piece of work.
 */
typedef int (*granule_call_fn)(void *data);

/**
 * Where work runs: some CPU cores, or one device. All zeros is one CPU core, and so is a null pointer to one.
 */
typedef struct {
  /**
   * `GRANULE_CPU`, `GRANULE_OPENCL` or `GRANULE_CUDA`. 0 is the CPU.
   */
  int backend;
  /**
   * The device's number within its backend, up to 4,095. The CPU's is 0.
   */
  int device;
  /**
   * How many CPU cores work together, up to 65,535. 0 is 1, which is all that a device may have.
   */
  int cores;
  /**
   * Room for a later release's field. It must be zero.
   */
  uint32_t reserved;
} granule_arch;

/**
 * The shape of one of a task's buffers.
 */
typedef struct {
  /**
   * The bytes of one element: at least 1.
   */
  size_t element_size;
  /**
   * The number of axes, up to `GRANULE_MAX_RANK`. With 0 there is one element, and `lengths` may be null.
   */
  size_t rank;
  /**
   * The length of each axis, the one that varies fastest first.
   */
  const size_t *lengths;
  /**
   * Room for later releases' fields. It must be zero.
   */
  uint64_t reserved[2];
} granule_shape;

/**
 * Describes a task to a model. Set the fields that apply, and leave the rest zero. Tasks with the same description share
 * their samples.
 */
typedef struct {
  /**
   * Its size, in any unit that you keep to. 0 is the bytes of its buffers.
   */
  uint64_t size;
  /**
   * Its count of operations, which predicts better than a size.
   */
  double flops;
  /**
   * The shapes of its buffers, which give it its footprint unless it has a `size`.
   */
  const granule_shape *buffers;
  /**
   * How many `buffers` there are.
   */
  size_t buffer_count;
  /**
   * The finite values from which a multiple regression forms its terms.
   */
  const double *parameters;
  /**
   * How many `parameters` there are: up to `GRANULE_MAX_PARAMETERS`.
   */
  size_t parameter_count;
  /**
   * Keeps its samples apart from those of tasks that are otherwise alike.
   */
  uint64_t tag;
  /**
   * Room for later releases' fields. It must be zero.
   */
  uint64_t reserved[4];
} granule_work;

/**
 * Returns the size of `work` for an implementation on an architecture, and no code.
 */
typedef uint64_t (*granule_size_fn)(void *data,
                                    const granule_arch *arch,
                                    int implementation,
                                    const granule_work *work);

/**
 * Returns the microseconds of an implementation, or a negative number if they are unknown, and no code. `work` has the task's
 * size, its flops and all `GRANULE_MAX_PARAMETERS` parameters, but no buffers or tag.
 */
typedef double (*granule_cost_fn)(void *data,
                                  const granule_arch *arch,
                                  int implementation,
                                  const granule_work *work);

/**
 * How a model predicts. Set the fields that apply, and leave the rest zero.
 */
typedef struct {
  /**
   * A `GRANULE_MODEL_` constant.
   */
  int kind;
  /**
   * For `GRANULE_MODEL_MULTIPLE`: for each term in turn, the exponent of each parameter in it.
   */
  const uint8_t *exponents;
  /**
   * How many terms there are: up to `GRANULE_MAX_TERMS`. With 0, each parameter is a term.
   */
  size_t term_count;
  /**
   * How many exponents each term has: 1 to `GRANULE_MAX_PARAMETERS`, or 0 with no terms.
   */
  size_t parameter_count;
  /**
   * Replaces the size of each `granule_work`, and of each task of a kernel whose name is the model's symbol.
   */
  granule_size_fn size;
  /**
   * Required by `GRANULE_MODEL_COMMON` and `GRANULE_MODEL_PER_ARCH`, and refused by other kinds.
   */
  granule_cost_fn cost;
  /**
   * Passed to `size` and `cost` for as long as the context lasts. They may call the library, but no runtime.
   */
  void *data;
  /**
   * Room for later releases' fields. It must be zero.
   */
  uint64_t reserved[8];
} granule_model_definition;

/**
 * Runs an implementation once, on the calling thread.
 */
typedef int (*granule_implementation_fn)(void *data, int implementation);

/**
 * How long an operation is expected to take.
 */
typedef struct {
  /**
   * What it rests on: a `GRANULE_BASIS_` constant.
   */
  int basis;
  /**
   * The mean in microseconds, or 0 if unknown.
   */
  double micros;
  /**
   * One standard deviation in microseconds, or 0 if unknown.
   */
  double spread;
  /**
   * The samples of this very size, even if too few. Ten calibrate it.
   */
  uint64_t samples;
  /**
   * Room for later releases' fields. It is set to zero.
   */
  uint64_t reserved[4];
} granule_prediction;

/**
 * Runs an implementation once on the task at `index`, on the calling thread, and sets `micros` to what it took.
 */
typedef int (*granule_measure_fn)(void *data, int implementation, size_t index, double *micros);

/**
 * Makes an input of `size` for the next run, on the calling thread.
 */
typedef int (*granule_input_fn)(void *data, size_t size);

/**
 * The least work worth sharing, and the measurements behind it, in nanoseconds. 0 is "not measured".
 */
typedef struct {
  /**
   * The least work worth sharing with threads that are awake.
   */
  uint64_t awake_ns;
  /**
   * The least work worth waking a thread for. It follows from the others, or from guesses at them, and cannot be set.
   */
  uint64_t asleep_ns;
  /**
   * From waking a thread to its running.
   */
  uint64_t wake_latency_ns;
  /**
   * What waking a thread costs the waker.
   */
  uint64_t wake_cost_ns;
  /**
   * Room for later releases' fields. It must be zero.
   */
  uint64_t reserved[4];
} granule_kappas;

/**
 * Runs the items from `start` up to `end`, of which there is at least one.
 */
typedef int (*granule_range_fn)(void *data, size_t start, size_t end);

/**
 * Adds the items from `start` up to `end` to `accumulator`. They follow those that it already holds.
 */
typedef int (*granule_fold_fn)(void *data, void *accumulator, size_t start, size_t end);

/**
 * Adds `right` to `left`, whose items come just before its own.
 */
typedef int (*granule_merge_fn)(void *data, void *left, const void *right);

/**
 * One version of an operation. It sizes its scratch memory for `subtasks`, which is at least 1 and no more than
 * a non-zero `length`, and passes `plan` to `granule_execute` for each of its loops.
 */
typedef int (*granule_version_fn)(void *data, granule_plan *plan, int64_t length, int subtasks, int worker);

/**
 * Runs the items from `start` up to `end`. A `worker` id belongs to one thread at a time, across all of a hosted
 * context's callers, and nested calls keep it. While one of those waits, another caller's work may run under the id.
 * Freestanding, every caller is worker 0.
 */
typedef int (*granule_subtask_fn)(void *data, int64_t start, int64_t end, int subtask, int worker);

/**
 * Describes strided data. Copies never touch the padding between its elements. These fields are final.
 */
typedef struct {
  /**
   * The element whose index is 0 on every axis. It may be null if there are no elements.
   */
  void *data;
  /**
   * The bytes of one element: at least 1.
   */
  size_t element_size;
  /**
   * The number of axes. With 0 there is one element, and the two lists may be null.
   */
  size_t rank;
  /**
   * The length of each axis.
   */
  const int64_t *shape;
  /**
   * The step along each axis, in elements. It may be negative, and in a source 0.
   */
  const int64_t *strides;
} granule_tensor;

/**
 * Settings for a new runtime. Zero is each field's default.
 */
typedef struct {
  /**
   * Where tasks may run: any of `GRANULE_CPU | GRANULE_OPENCL | GRANULE_CUDA`, each of which must then be there. By
   * default it is the CPU and every device that works.
   */
  int backends;
  /**
   * The most bytes that the runtime allocates on each device. It never takes over nine tenths of one's memory.
   */
  size_t memory_cap;
  /**
   * How many tasks may be unfinished before submitting one waits: 4096 by default.
   */
  size_t pending_tasks;
  /**
   * Room for later releases' fields. It must be zero.
   */
  uint64_t reserved[5];
} granule_runtime_options;

/**
 * A memory, with the processor that works on it.
 */
typedef struct {
  /**
   * What models know it as.
   */
  granule_arch arch;
  /**
   * How messages call it: `cpu`, `opencl0`, `cuda1` and so on. Both texts last as long as the runtime.
   */
  const char *label;
  /**
   * What its driver calls it.
   */
  const char *name;
  /**
   * Its `cl_context` or `CUcontext`, in which to make buffers and queues of your own. CUDA's is the device's primary
   * context, which its runtime API uses too. It is null for the host.
   */
  void *context;
  /**
   * Its `cl_device_id`, or null.
   */
  void *device;
  /**
   * A device's memory in bytes.
   */
  uint64_t memory;
  /**
   * How many tasks have run there.
   */
  uint64_t tasks;
  /**
   * How many bytes of handles have been copied there.
   */
  uint64_t bytes_received;
  /**
   * Whether it has stopped working, so that no task goes there any more.
   */
  bool is_lost;
  /**
   * Room for later releases' fields. It is set to zero.
   */
  uint64_t reserved[4];
} granule_node_info;

/**
 * Describes strided data in a buffer of yours on any node. No two of its elements may overlap.
 */
typedef struct {
  /**
   * Whose memory the buffer is.
   */
  int node;
  /**
   * A `cl_mem` or a `CUdeviceptr` in the node's context, or an address on the host.
   */
  void *buffer;
  /**
   * The buffer's length.
   */
  size_t bytes;
  /**
   * How many elements of the buffer come before the one whose index is 0 on every axis.
   */
  size_t offset;
  /**
   * The bytes of one element: 1 to 1 MiB.
   */
  size_t element_size;
  /**
   * The number of axes: up to 8.
   */
  size_t rank;
  /**
   * The length of each axis.
   */
  const int64_t *shape;
  /**
   * The step along each axis, in elements. It may be negative.
   */
  const int64_t *strides;
  /**
   * Room for later releases' fields. It must be zero.
   */
  uint64_t reserved[2];
} granule_node_tensor;

/**
 * Runs a task on the host. It gets a tensor for each operand, a copy of the value that is aligned for any type, and the
 * number of cores that the task has. A code other than 0 fails the task, and is the status of whatever reports that.
 */
typedef int (*granule_cpu_fn)(void *data, const granule_tensor *operands, const void *value, int cores);

/**
 * How many times a device runs a kernel's function. That is rounded up to whole groups, so the function must ignore
 * indices beyond the size.
 */
typedef struct {
  /**
   * The length along each axis. All start as 1. Put the longest first.
   */
  size_t size[3];
  /**
   * The size of a group, whose members share memory and barriers; 0 counts as 1. All start as 0, which leaves it open.
   */
  size_t group[3];
} granule_grid;

/**
 * Sets a task's `grid`. Its operands have only their shapes and element sizes.
 */
typedef int (*granule_grid_fn)(void *data,
                               const granule_tensor *operands,
                               const void *value,
                               granule_grid *grid);

/**
 * Gives a task's count of operations, as it is submitted. Its operands have only their shapes and element sizes.
 */
typedef double (*granule_flops_fn)(void *data, const granule_tensor *operands, const void *value);

/**
 * Sets a task's `parameters`, as it is submitted. Its operands have only their shapes and element sizes.
 */
typedef void (*granule_parameters_fn)(void *data,
                                      const granule_tensor *operands,
                                      const void *value,
                                      double *parameters);

/**
 * Memory that outlasts a reset, in two banks of one size, numbered 0 and 1. A bank is erased, and then its blocks are written
 * once each, in order. If power fails meanwhile, the other bank must be unchanged. Each callback is required, runs on the
 * calling core, and returns 0 on success. Buffers have `GRANULE_BLOCK_BYTES` bytes, and are aligned to 8.
 */
typedef struct {
  /**
   * Passed to each callback.
   */
  void *data;
  /**
   * How many blocks each bank has.
   */
  size_t blocks;
  /**
   * Reads one block.
   */
  int (*read)(void *data, size_t bank, size_t block, uint8_t *bytes);
  /**
   * Readies a bank for writing, and destroys at least its first block.
   */
  int (*erase)(void *data, size_t bank);
  /**
   * Writes one block, so that it outlasts a loss of power once this has returned.
   */
  int (*write)(void *data, size_t bank, size_t block, const uint8_t *bytes);
  /**
   * Room for later releases' fields. It must be zero.
   */
  uint64_t reserved[4];
} granule_flash;

/**
 * What a freestanding context needs from its chip. Zero the fields that you do not set.
 */
typedef struct {
  /**
   * Passed to each callback.
   */
  void *data;
  /**
   * Required: the calling core's number, from 0 and below the context's count; or a negative number in an
   * interrupt, where loops then run inline. Under an RTOS, number the tasks instead.
   */
  int (*current_core)(void *data);
  /**
   * A counter that rises steadily, and may wrap. Without it nothing is learned and every loop is shared.
   */
  uint64_t (*now)(void *data);
  /**
   * That counter's rate: 1 to 10^12.
   */
  uint64_t ticks_per_second;
  /**
   * That counter's width: 8 to 64, or 0 for 64.
   */
  uint32_t clock_bits;
  /**
   * A guess at the least work worth sharing, about 5,000 cycles; or 0 for 2 microseconds.
   */
  uint32_t hand_off_nanos;
  /**
   * Sleeps while `*word` is 0. It may return early, but must not miss an `unpark` that follows the word's
   * change. Without it, idle cores call `yield`, or spin.
   */
  void (*park)(void *data, const uint32_t *word);
  /**
   * Wakes the core that is parked on `word`; waking others too is harmless. Required with `park`.
   */
  void (*unpark)(void *data, const uint32_t *word);
  /**
   * Called by a core that is spinning for another. Required if one can keep another from running, as the tasks
   * of an RTOS can. It must let those of lower priority run too, for instance by sleeping for one tick.
   */
  void (*yield)(void *data);
  /**
   * Room for later releases' fields. It must be zero.
   */
  uint64_t reserved[8];
} granule_platform;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The version of the library that is running, such as "1.2.3". A shared library may be later than the
 * `GRANULE_VERSION_STRING` that the program was compiled with. The text is never freed.
 */
const char *granule_version(void);

/**
 * Why the calling thread's last failed call failed; never null, and empty if none has. The text lasts until
 * this thread's next failure. Freestanding, it is the last failure on any core.
 */
const char *granule_last_error(void);

/**
 * The default settings. Never null.
 */
granule_config *granule_config_new(void);

/**
 * Frees a config, or ignores null. Contexts made from it are not affected.
 */
void granule_config_free(granule_config *config);

/**
 * How many threads work on a loop, its caller included: up to 4096. With 0, the default, it is
 * `GRANULE_NUM_THREADS` or `RAYON_NUM_THREADS`, or else the CPUs that the process's affinity and quota allow.
 */
int granule_config_set_threads(granule_config *config, int threads);

/**
 * Whether the context profiles its loops from the start, for `granule_context_report`.
 */
int granule_config_set_profiling(granule_config *config, bool on);

/**
 * Whether to write a line to standard error as the context starts and ends, for each new site, and for each
 * call that a callback stops.
 */
int granule_config_set_logging(granule_config *config, bool on);

/**
 * Whether to log, and also to write a line for every call, with its version and subtasks.
 */
int granule_config_set_debugging(granule_config *config, bool on);

/**
 * Whether `granule_reduce` and `granule_prepare` cut by the length alone, so that floating-point results have
 * the same bits whatever the threads and the timing. `granule_for` is not affected. The default is whether
 * `GRANULE_REPRODUCIBLE` is 1.
 */
int granule_config_set_reproducible(granule_config *config, bool on);

/**
 * The folder that costs and models are loaded from and saved to. The path is copied; on Windows it is UTF-8.
 * The default is `GRANULE_MODEL_DIR`, and without either no file is touched.
 */
int granule_config_set_model_dir(granule_config *config, const char *path);

/**
 * Starts a context with `config`, or with the defaults if that is null. If the system refuses some threads, the
 * context makes do with fewer. Not freestanding.
 */
int granule_context_new(const granule_config *config,
                        granule_context **context);

/**
 * Joins the context's threads, saves to its model folder, and frees it with its sites; or ignores null. No other
 * call on it may be running, and it is refused until its runtimes have been freed. If saving fails, the context is freed all the same, and the status is
 * `GRANULE_FILE_ERROR`. Not freestanding.
 */
int granule_context_free(granule_context *context);

/**
 * Saves what the context has learned to its model folder, if it has one. There is nothing to wait for, as every
 * call has ended by the time it returns. Not freestanding.
 */
int granule_context_sync(const granule_context *context);

/**
 * Gives the context whose callback this thread is in, or else the default one. That starts when it is first needed,
 * with the default settings, and lasts until the process ends. Not freestanding.
 */
int granule_context_current(granule_context **context);

/**
 * Calls `run` on this thread, as a callback of `context`. Not freestanding.
 */
int granule_context_run(const granule_context *context, granule_call_fn run, void *data);

/**
 * Makes a site that belongs to no context: each call at it runs on `granule_context_current`. It is never freed, so make
 * it once and keep it in a static variable. A `name` that was given before gets a suffix, from ` #2` on.
 * Not freestanding.
 */
int granule_site_new(const char *name,
                     granule_site **site);

/**
 * Switches the profile off, and keeps what it holds. Not freestanding.
 */
int granule_context_pause_profiling(const granule_context *context);

/**
 * Switches the profile on, whatever the config said, and adds to what it holds. Not freestanding.
 */
int granule_context_resume_profiling(const granule_context *context);

/**
 * Forgets what the profile holds. It stays on or off. Not freestanding.
 */
int granule_context_reset_profile(const granule_context *context);

/**
 * Describes the profile so far, by site and by worker. Free the text with `granule_report_free`.
 * Not freestanding.
 */
int granule_context_report(const granule_context *context, int format, char **report);

/**
 * Frees a report, which must not have been changed; or ignores null.
 */
void granule_report_free(char *report);

/**
 * Finds the model called `symbol`, which is UTF-8, or loads or makes it; only then does `kind` count. It lasts as
 * long as the context. Not freestanding.
 */
int granule_model_get(const granule_context *context,
                      const char *symbol,
                      int kind,
                      granule_model **model);

/**
 * Like `granule_model_get`, for every kind of model. It is refused if the context has used `symbol` already, so call it
 * once, and `granule_model_get` afterwards. The definition is copied. Not freestanding.
 */
int granule_model_define(const granule_context *context,
                         const char *symbol,
                         const granule_model_definition *definition,
                         granule_model **model);

/**
 * Names an implementation on an architecture, for tables and plots. The name is UTF-8, and is copied and saved.
 * Not freestanding.
 */
int granule_model_set_name(const granule_model *model,
                           const granule_arch *arch,
                           int implementation,
                           const char *name);

/**
 * Says what sizes count, such as "keys", for tables and plots. The name is UTF-8, and is copied and saved. Not freestanding.
 */
int granule_model_set_size_unit(const granule_model *model,
                                const char *name);

/**
 * Says what samples measure, with a `GRANULE_UNIT_` constant. That is saved, and no number is converted. Not freestanding.
 */
int granule_model_set_unit(const granule_model *model,
                           int unit);

/**
 * Sets how many samples calibrate a task: at least 1, and 10 unless set. Not freestanding.
 */
int granule_model_set_min_samples(const granule_model *model, int samples);

/**
 * A frozen model ignores samples, so every prediction and choice stays the same. Not freestanding.
 */
int granule_model_set_frozen(const granule_model *model, bool frozen);

/**
 * Describes all that the model holds, in the JSON of its file. Free the text with `granule_report_free`. Not freestanding.
 */
int granule_model_report(const granule_model *model,
                         char **report);

/**
 * Like `granule_model_record`, for any architecture and task. Implementations are numbered from 0 to 255 on each
 * architecture. Not freestanding.
 */
int granule_model_record_work(const granule_model *model,
                              const granule_arch *arch,
                              int implementation,
                              const granule_work *work,
                              double micros);

/**
 * Calls `run`, and records how long it took unless it returns a code. Not freestanding.
 */
int granule_model_time(const granule_model *model,
                       const granule_arch *arch,
                       int implementation,
                       const granule_work *work,
                       granule_implementation_fn run,
                       void *data);

/**
 * Like `granule_model_predict`, for any architecture and task. Not freestanding.
 */
int granule_model_predict_work(const granule_model *model,
                               const granule_arch *arch,
                               int implementation,
                               const granule_work *work,
                               granule_prediction *prediction);

/**
 * Gives the hash by which StarPU knows the task: that of its size if it has one or the model has a size function, and
 * otherwise that of its buffers. Not freestanding.
 */
int granule_model_footprint(const granule_model *model,
                            const granule_arch *arch,
                            int implementation,
                            const granule_work *work,
                            uint32_t *footprint);

/**
 * Predicts the measured task that has `footprint`, or of several the one with the most samples. A cost function does not
 * answer this. Not freestanding.
 */
int granule_model_predict_footprint(const granule_model *model,
                                    const granule_arch *arch,
                                    int implementation,
                                    uint32_t footprint,
                                    granule_prediction *prediction);

/**
 * Writes the coefficients of the fit along a `GRANULE_AXIS_`, and their `count`, which is 0 if there is no fit. A curve has
 * a, b and c of `a * n^b + c`, and a multiple regression its constant and each term's factor. A `capacity` of
 * `GRANULE_MAX_TERMS + 1` holds any; too little is refused. Not freestanding.
 */
int granule_model_coefficients(const granule_model *model,
                               const granule_arch *arch,
                               int implementation,
                               int axis,
                               double *coefficients,
                               size_t capacity,
                               size_t *count);

/**
 * Says which of `count` implementations to run and record next. Each is tried until it is calibrated or clearly slow. From
 * then on the answer is the fastest, but for a rare recheck. Not freestanding.
 */
int granule_model_choose(const granule_model *model,
                         const granule_arch *arch,
                         int count,
                         const granule_work *work,
                         int *implementation);

/**
 * Says which of `count` implementations is expected to be fastest, or -1 if nothing is known of any. A tie goes to the
 * lowest. Not freestanding.
 */
int granule_model_fastest(const granule_model *model,
                          const granule_arch *arch,
                          int count,
                          const granule_work *work,
                          int *implementation);

/**
 * Has `measure` take the samples that each of `count` implementations lacks for each of `works`. A frozen model, or one with
 * a cost function, measures nothing. A code or a refused sample stops it, and the samples until then are kept. If standard
 * error is a terminal, it shows a progress bar. Not freestanding.
 */
int granule_model_calibrate(const granule_model *model,
                            const granule_arch *arch,
                            int count,
                            const granule_work *works,
                            size_t work_count,
                            granule_measure_fn measure,
                            void *data);

/**
 * Chooses one of `count` implementations on the CPU, calls `run` with it, and records the time unless that returns a code.
 * Sizes share their samples in four classes for each doubling. The model must have no size function. Not freestanding.
 */
int granule_variants_run(const granule_model *model,
                         int count,
                         size_t size,
                         granule_implementation_fn run,
                         void *data);

/**
 * Says which implementation is expected to be fastest in `granule_variants_run` at `size`, or 0 if nothing is known.
 * Not freestanding.
 */
int granule_variants_fastest(const granule_model *model,
                             int count,
                             size_t size,
                             int *implementation);

/**
 * Like `granule_model_calibrate`, for `granule_variants_run` at each of `sizes`. It calls `input` before each `run`, and
 * times only `run`. Not freestanding.
 */
int granule_variants_calibrate(const granule_model *model,
                               int count,
                               const size_t *sizes,
                               size_t size_count,
                               granule_input_fn input,
                               granule_implementation_fn run,
                               void *data);

/**
 * Reads the kappas, which the context goes on measuring as it runs loops. Not freestanding.
 */
int granule_context_kappas(const granule_context *context, granule_kappas *kappas);

/**
 * Has the context go on from each measurement that is not 0, and save it as its own. `asleep_ns` is ignored. One that is
 * outside the range which the context keeps its measurements in is refused. Not freestanding.
 */
int granule_context_set_kappas(const granule_context *context,
                               const granule_kappas *kappas);

/**
 * Measures the kappas now, in under a second and on threads of its own, and goes on from the result. Not freestanding.
 */
int granule_context_calibrate(const granule_context *context);

/**
 * How many threads can take part in one loop, its caller included; or a negative status. Worker ids are below
 * this.
 */
int granule_context_threads(const granule_context *context);

/**
 * Finds or makes the site called `name`, which is UTF-8. It lasts as long as the context. This takes a lock,
 * so keep the result for loops that run often. Freestanding, the name is not copied and must last as long.
 */
int granule_site_get(const granule_context *context, const char *name, granule_site **site);

/**
 * Calls `body` on ranges that cover the items from 0 up to `length` once, on as many threads as pays.
 */
int granule_for(const granule_site *site, size_t length, granule_range_fn body, void *data);

/**
 * Reduces the items from 0 up to `length` in index order, so the operation must be associative but need not
 * commute. `value` holds `size` bytes: the identity on entry, the result on success, and either or a partial
 * result on failure. Callbacks must not reach those bytes but through their accumulators.
 *
 * Accumulators start as copies of the identity, are moved and dropped as plain bytes, and are aligned for any
 * type of their size, up to 64 bytes. Their grouping varies between calls unless the context is reproducible.
 */
int granule_reduce(const granule_site *site,
                   size_t length,
                   void *value,
                   size_t size,
                   granule_fold_fn fold,
                   granule_merge_fn merge,
                   void *data);

/**
 * Calls `first` and `second`, on two threads if that pays. It suits recursions, however fine. Both are always called,
 * and if both return codes, the status is the first's. Not freestanding.
 */
int granule_join(const granule_site *site,
                 granule_call_fn first,
                 void *first_data,
                 granule_call_fn second,
                 void *second_data);

/**
 * Plans an operation of `length` items, and calls one of its versions once: on this thread, or on a worker if all the
 * context's worker ids are in use or this is a callback of another context.
 *
 * `outer` runs each item on one thread. `nested` may be null; its items hold operations of their own, and it is
 * chosen only when there are fewer items than threads and they are not known to be small.
 */
int granule_prepare(const granule_site *site,
                    int64_t length,
                    int schedule,
                    granule_version_fn outer,
                    granule_version_fn nested,
                    void *data);

/**
 * Like `granule_prepare`, for code that can take no more than `max_subtasks`, which is at least 1.
 */
int granule_prepare_limited(const granule_site *site,
                            int64_t length,
                            int schedule,
                            int max_subtasks,
                            granule_version_fn outer,
                            granule_version_fn nested,
                            void *data);

/**
 * Runs one loop of a prepared operation, usually of the same `length`, and waits for it. Only the version that
 * was given `plan` may call this, and only directly: on its own thread, outside any body.
 */
int granule_execute(const granule_plan *plan,
                    int64_t length,
                    granule_subtask_fn body,
                    void *data);

/**
 * Like `granule_execute`, for a loop whose items update the same cells with atomics or locks. Each item is covered
 * once, in any ranges, under every schedule. `subtask` is 0, or else `GRANULE_ALONE`, and that call may then update the
 * cells plainly, if nothing but this loop uses them. The loop runs alone where that is measured to be faster, and in a
 * reproducible context. A site should have only one such loop. Not freestanding.
 */
int granule_execute_atomic(const granule_plan *plan,
                           int64_t length,
                           granule_subtask_fn body,
                           void *data);

/**
 * Copies each element of `from` to the same index of `to`, on as many threads as pays. They must have one shape
 * and element size. The copy is refused if an element of `to` overlaps another or one of `from`, or if the strides
 * interleave too intricately to tell. Tensors that interleave without sharing a byte are copied, and a copy of a
 * tensor onto itself does nothing.
 */
int granule_tensor_copy(const granule_context *context,
                        const granule_tensor *to,
                        const granule_tensor *from);

/**
 * Copies the elements of `from`, in `order`, to a `buffer` of exactly their `bytes`. Overlaps are refused as by
 * `granule_tensor_copy`.
 */
int granule_tensor_pack(const granule_context *context,
                        void *buffer,
                        size_t bytes,
                        const granule_tensor *from,
                        int order);

/**
 * Fills the elements of `to`, in `order`, from a `buffer` of exactly their `bytes`. Overlaps are refused as by
 * `granule_tensor_copy`.
 */
int granule_tensor_unpack(const granule_context *context,
                          const granule_tensor *to,
                          const void *buffer,
                          size_t bytes,
                          int order);

/**
 * Takes in that `implementation`, numbered from 0, took `micros` at `size`, which is in any unit that you keep
 * to. `flops` is its count of operations, which predicts better than a size, or 0. A time that is not positive
 * and finite is refused. A freestanding model that is full drops sizes of few samples, or gives
 * `GRANULE_OUT_OF_MEMORY`.
 */
int granule_model_record(const granule_model *model,
                         int implementation,
                         uint64_t size,
                         double flops,
                         double micros);

/**
 * Predicts the time of `implementation` at `size` and `flops`. Knowing too little is no failure.
 */
int granule_model_predict(const granule_model *model,
                          int implementation,
                          uint64_t size,
                          double flops,
                          granule_prediction *prediction);

/**
 * Loads the drivers and opens the devices that `options` ask for, or the default ones if that is null. CPU tasks run on
 * the context's threads, and its models learn what each task costs. Not freestanding.
 */
int granule_runtime_new(const granule_context *context,
                        const granule_runtime_options *options,
                        granule_runtime **runtime);

/**
 * Waits for every task, frees the handles as `granule_handle_free` does, and frees the runtime; or ignores null. No
 * other call on it may be running. If a task has failed, the status is as from `granule_wait`, and the runtime is freed
 * all the same. In the child of a `fork`, an inherited runtime is only given up, and nothing is written back.
 */
int granule_runtime_free(granule_runtime *runtime);

/**
 * How many nodes the runtime has, the host included; or a negative status.
 */
int granule_runtime_nodes(const granule_runtime *runtime);

/**
 * Describes a node, and what it has done so far.
 */
int granule_runtime_node(const granule_runtime *runtime, int node, granule_node_info *info);

/**
 * Registers a tensor in the host's memory. `mode` is `GRANULE_READ` or `GRANULE_READ_WRITE`, and is the most that
 * tasks may do. Until the handle is freed its elements are the runtime's, and `granule_handle_acquire` lends them.
 * No other handle may have any of them, unless both are read-only. The lists are copied.
 */
int granule_handle_register(const granule_runtime *runtime,
                            const granule_tensor *tensor,
                            int mode,
                            granule_handle **handle);

/**
 * Makes a handle that has no memory anywhere until it is first written. Its elements are then dense, in `order`.
 */
int granule_handle_new(const granule_runtime *runtime,
                       size_t element_size,
                       size_t rank,
                       const int64_t *shape,
                       int order,
                       granule_handle **handle);

/**
 * Frees a handle with its tiles, or ignores null. If its memory is yours, this waits for its tasks and writes its value
 * back. If that value comes from a task that failed, the status says so, and the handle is freed all the same.
 */
int granule_handle_free(granule_handle *handle);

/**
 * Cuts a handle into up to 2^24 tiles of the shape `tile`, which has a length for each axis. The last tile on an axis may be
 * smaller. The whole cannot be used until `granule_handle_unpartition`. Neither call waits, and both go through the host.
 */
int granule_handle_partition(const granule_handle *handle,
                             const int64_t *tile);

/**
 * Finds the tile at `index`, which has a number for each axis. It is a handle that lasts until its parent is unpartitioned.
 */
int granule_handle_tile(const granule_handle *handle,
                        const int64_t *index,
                        granule_handle **tile);

/**
 * Ends a handle's tiles, and makes the whole usable again. Tiles that were never written hold zeros.
 */
int granule_handle_unpartition(const granule_handle *handle);

/**
 * Has the data copied to `node` once the earlier tasks have written it, and returns at once.
 */
int granule_handle_prefetch(const granule_handle *handle, int node);

/**
 * Like `granule_handle_prefetch`, but it waits, and also fails if the data's task or the copy does.
 */
int granule_handle_fetch(const granule_handle *handle, int node);

/**
 * Tells whether `node` has the data's value at this moment, whatever tasks are still to run.
 */
int granule_handle_is_on(const granule_handle *handle, int node, bool *is_on);

/**
 * Waits until a task could use the data in `mode` on the host, and describes it there. For data that was registered on
 * the host, that is your own memory. Tasks that would conflict are refused until `granule_handle_release`.
 */
int granule_handle_acquire(const granule_handle *handle,
                           int mode,
                           granule_tensor *tensor);

/**
 * Undoes one `granule_handle_acquire`. Freeing a handle, or unpartitioning a tile's parent, undoes them all.
 */
int granule_handle_release(const granule_handle *handle);

/**
 * Copies the elements, in `order`, to a `buffer` of exactly their `bytes`, from whichever node has them. It waits for
 * the tasks that write them.
 */
int granule_handle_pack(const granule_handle *handle,
                        void *buffer,
                        size_t bytes,
                        int order);

/**
 * Replaces the elements, in `order`, from a `buffer` of exactly their `bytes`. It waits for the tasks that use the old
 * value, and the new one then goes to whichever node needs it.
 */
int granule_handle_unpack(const granule_handle *handle,
                          const void *buffer,
                          size_t bytes,
                          int order);

/**
 * Like `granule_handle_register`, for a tensor on any node. Your own commands on its elements must have ended. They
 * are up to date in the buffer after `granule_handle_fetch` to that node, and once the handle is freed.
 */
int granule_handle_register_on(const granule_runtime *runtime,
                               const granule_node_tensor *tensor,
                               int mode,
                               granule_handle **handle);

/**
 * Copies each element of `from` to the same index of `to`, after the commands that are on `queue` and before those that
 * you add later. One or both tensors are on a device, and `queue` is an in-order `cl_command_queue` or a `CUstream` of
 * that device. Both buffers must last until the queue has run the copy.
 *
 * The call does not wait if the driver can copy the layouts as rectangles. Otherwise it waits for the queue and for
 * the copy, as it may too if both tensors are in one buffer. They may overlap there.
 */
int granule_queue_copy(const granule_runtime *runtime,
                       void *queue,
                       const granule_node_tensor *to,
                       const granule_node_tensor *from);

/**
 * Makes a kernel with no implementation yet. Its `name` is also that of its model. `modes` has the access mode of each
 * of its `operands`, and each task has a value of `value_size` bytes. Either count may be 0.
 */
int granule_kernel_new(const char *name,
                       size_t operands,
                       const int *modes,
                       size_t value_size,
                       granule_kernel **kernel);

/**
 * Frees a kernel, or ignores null. Like changing it, this does not affect the tasks that have been submitted. The
 * `data` of its functions must last until those have ended.
 */
void granule_kernel_free(granule_kernel *kernel);

/**
 * Adds an implementation called `name` that runs on the context's threads, and may use loops there. It may run inside
 * any call to the runtime, so it must not wait for the thread that submits, or for another task.
 */
int granule_kernel_add_cpu(granule_kernel *kernel,
                           const char *name,
                           granule_cpu_fn run,
                           void *data);

/**
 * Like `granule_kernel_add_cpu`, for a function that starts as many threads as its task has cores, of its own or of a
 * library. No other task runs on those cores meanwhile.
 */
int granule_kernel_add_cpu_parallel(granule_kernel *kernel,
                                    const char *name,
                                    granule_cpu_fn run,
                                    void *data);

/**
 * Adds the kernel `function` of `source` as an implementation of that name, for `GRANULE_OPENCL`, `GRANULE_CUDA` or
 * both. Each device compiles it when it first needs it. Its parameters are a pointer and a `granule_layout` for each
 * operand, then the value unless that has no size. It must use only its operands' elements, each in its mode.
 */
int granule_kernel_add_source(granule_kernel *kernel,
                              int backends,
                              const char *source,
                              const char *function,
                              granule_grid_fn grid,
                              void *data);

/**
 * Gives all the kernel's device code a header to `#include` as `name`.
 */
int granule_kernel_add_header(granule_kernel *kernel, const char *name, const char *header);

/**
 * Adds an option, such as `-DSIDE=16`, for the compilers of `GRANULE_OPENCL`, `GRANULE_CUDA` or both.
 */
int granule_kernel_add_option(granule_kernel *kernel, int backends, const char *option);

/**
 * Has `flops` count each task's operations. Without that, tasks with the same shapes are taken to cost the same, and
 * other shapes are predicted from their bytes.
 */
int granule_kernel_set_flops(granule_kernel *kernel,
                             granule_flops_fn flops,
                             void *data);

/**
 * Has `parameters` give each task so many, from 1 to `GRANULE_MAX_PARAMETERS`. A multiple regression or a cost function
 * that is defined under the kernel's name predicts from them.
 */
int granule_kernel_set_parameters(granule_kernel *kernel,
                                  size_t count,
                                  granule_parameters_fn parameters,
                                  void *data);

/**
 * Chooses the kind of the kernel's model, as `granule_model_get` does: `GRANULE_MODEL_HISTORY` by default. It counts only
 * if the context has no model of that name yet.
 */
int granule_kernel_set_model_kind(granule_kernel *kernel,
                                  int kind);

/**
 * Submits a task, to run wherever it should end soonest. `operands` has a handle for each of the kernel's, and `value`
 * is copied; either may be null if the kernel has none. The task starts after the earlier tasks that write its
 * operands, or read those that it writes. While too many tasks are pending, this runs some or waits.
 *
 * A task is refused if no node can run it, or if an operand is partitioned, acquired, or not usable in its mode. Its
 * own failure comes later, from `granule_wait` or from using what it wrote.
 */
int granule_submit(const granule_runtime *runtime,
                   const granule_kernel *kernel,
                   granule_handle *const *operands,
                   const void *value);

/**
 * Like `granule_submit`, for a task that must run on `node`.
 */
int granule_submit_on(const granule_runtime *runtime,
                      int node,
                      const granule_kernel *kernel,
                      granule_handle *const *operands,
                      const void *value);

/**
 * Waits for every task that has been submitted, running CPU tasks meanwhile. It gives the first failure since the last
 * call. What a failed task would have written stays failed until it is written anew; other data can be used as before.
 */
int granule_wait(const granule_runtime *runtime);

/**
 * The firmware defines this if the library was built with `critical-section`. It masks interrupts, excludes
 * other cores, and returns what is needed to undo that. Calls may nest.
 */
extern uint32_t granule_critical_enter(void);

/**
 * The firmware defines this too. It undoes the call that returned `state`.
 */
extern void granule_critical_leave(uint32_t state);

/**
 * The bytes of room, at any alignment, for the saved costs of so many `loops`. A site has one cost for each power of two of
 * its length. Freestanding only.
 */
size_t granule_load_bytes(size_t loops);

/**
 * Starts the context from the state in `flash`, if there is one: its kappas, each site that has not run yet, and each model that
 * has been placed. `room` takes the costs of the most recently run loops, as many as fit, and belongs to the context from then on.
 * Once those are loaded, a further call ignores `room`, and loads only the models that have not been. Freestanding only.
 */
int granule_context_load(const granule_context *context,
                         const granule_flash *flash,
                         void *room,
                         size_t bytes);

/**
 * Saves the context's loop costs, kappas and models in one step: if power fails, the next load finds the old state or the new.
 * A model that has not been loaded is loaded first. All else that was saved is saved again, but if the bank is full,
 * loops that have not run since the reset are dropped, oldest first. It erases a bank. Freestanding only.
 */
int granule_context_save(const granule_context *context,
                         const granule_flash *flash);

/**
 * The bytes of storage, at any alignment, for a context of 1 to 64 `cores` and up to `sites` sites; or 0 if
 * there can be no such context. Freestanding only.
 */
size_t granule_storage_bytes(int cores, size_t sites);

/**
 * Makes a context in `storage`, which belongs to it from then on. `platform` is copied. Loops run at once, and
 * use each further core from when it calls `granule_context_work`. Freestanding only.
 */
int granule_context_place(void *storage,
                          size_t bytes,
                          const granule_platform *platform,
                          int cores,
                          size_t sites,
                          granule_context **context);

/**
 * Makes the calling core, which is not core 0, a worker of the context until `granule_context_shut_down`.
 * Each core may do so once. Freestanding only.
 */
int granule_context_work(const granule_context *context);

/**
 * Makes each call of `granule_context_work` return; loops then run on their callers. Once they have all
 * returned and no other call is running, the storage may be reused. Freestanding only.
 */
int granule_context_shut_down(const granule_context *context);

/**
 * The bytes of storage, at any alignment, for a model of 1 to 256 `implementations` with up to `sizes` sizes each; or 0 if
 * there can be no such model. Freestanding only.
 */
size_t granule_model_bytes(size_t implementations,
                           size_t sizes);

/**
 * Makes an empty model in `storage`, which belongs to the context from then on. `symbol` is UTF-8, is not copied, and must
 * differ from those of the context's other models. Freestanding only.
 */
int granule_model_place(void *storage,
                        size_t bytes,
                        const granule_context *context,
                        const char *symbol,
                        int kind,
                        size_t implementations,
                        size_t sizes,
                        granule_model **model);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GRANULE_H */
