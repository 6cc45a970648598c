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
 * A report as a table for people.
 */
#define GRANULE_REPORT_TEXT 0

/**
 * A report as JSON.
 */
#define GRANULE_REPORT_JSON 1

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
 * How long some operation of yours takes, by its size and implementation. Any thread may use it, but no interrupt.
 */
typedef struct granule_model granule_model;

/**
 * How a prepared operation runs its loops.
 */
typedef struct granule_plan granule_plan;

/**
 * A loop's name within a context. The context learns, saves and profiles costs by site, so give each loop that
 * does different work its own.
 */
typedef struct granule_site granule_site;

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
 * context's callers, and nested calls keep it. Freestanding, every caller is worker 0.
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
 * call on it may be running. If saving fails, the context is freed all the same, and the status is
 * `GRANULE_FILE_ERROR`. Not freestanding.
 */
int granule_context_free(granule_context *context);

/**
 * Saves what the context has learned to its model folder, if it has one. There is nothing to wait for, as every
 * call has ended by the time it returns. Not freestanding.
 */
int granule_context_sync(const granule_context *context);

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
