/* A model of the scan that Futhark generates from 0.25.35 on, to be appended to an older release's C. It scans the
   reciprocals of 1, 2, 3 and so on. Subtasks ignore their ranges and claim blocks. A block whose predecessor is done is
   scanned at once; any other is summed first, and then waits for its predecessor unless the context has an error. */

enum { LOOK_BACK_BLOCK = 500 };

struct look_back {
  struct futhark_context *ctx;
  float *sums, *prefixes;
  int64_t length, next_block;
  int *is_done;
};

static int futhark_mc_segmap_parloop_900001(void *args, int64_t start, int64_t end, int subtask_id, int tid)
{
  struct look_back *scan = args;
  for (;;) {
    int64_t block = __atomic_fetch_add(&scan->next_block, 1, __ATOMIC_RELAXED), first = block * LOOK_BACK_BLOCK;
    int64_t last = smin64(first + LOOK_BACK_BLOCK, scan->length);
    if (first >= last) return 0;
    /* Acquire: each load of `is_done` pairs with the store below, publishing that block's prefix. */
    bool is_next = __atomic_load_n(&scan->is_done[block], __ATOMIC_ACQUIRE) && scan->ctx->error == NULL;
    float sum = is_next ? scan->prefixes[block] : 0, before = 0;
    for (int64_t item = first; item < last; item++) scan->sums[item] = sum += 1.0f / (float)(item + 1);
    if (!is_next && scan->ctx->error == NULL) {
      while (!__atomic_load_n(&scan->is_done[block], __ATOMIC_ACQUIRE)) sched_yield();
      before = scan->prefixes[block];
    }
    for (int64_t item = first; item < last; item++) scan->sums[item] += before;
    scan->prefixes[block + 1] = scan->sums[last - 1];
    __atomic_store_n(&scan->is_done[block + 1], 1, __ATOMIC_RELEASE);
  }
}

int futhark_mc_segscan_task_900002(void *args, int64_t iterations, int tid, struct scheduler_info info)
{
  struct look_back *scan = args;
  struct scheduler_parloop loop;
  loop.name = "futhark_mc_segmap_parloop_900001";
  loop.fn = futhark_mc_segmap_parloop_900001;
  loop.args = args;
  loop.iterations = iterations;
  loop.info = info;
  return scheduler_execute_task(&scan->ctx->scheduler, &loop);
}

int futhark_entry_look_back(struct futhark_context *ctx, float *sums, int64_t length)
{
  size_t blocks = (size_t)length / LOOK_BACK_BLOCK + 2;
  struct look_back scan = {ctx, sums, calloc(blocks, sizeof(float)), length, 0, calloc(blocks, sizeof(int))};
  int64_t words[2] = {0, 0};
  struct scheduler_segop operation;
  scan.is_done[0] = 1;
  lock_lock(&ctx->lock);
  operation.args = &scan;
  operation.top_level_fn = futhark_mc_segscan_task_900002;
  operation.nested_fn = NULL;
  operation.name = "futhark_mc_segscan_task_900002";
  operation.iterations = length;
  operation.task_time = &words[0];
  operation.task_iter = &words[1];
  operation.sched = STATIC;
  int status = scheduler_prepare_task(&ctx->scheduler, &operation);
  lock_unlock(&ctx->lock);
  free(scan.prefixes);
  free(scan.is_done);
  return status;
}
