
/* ---- Atomics. Each macro ends in the arguments of the atomic that it replaces. ---- */

#include <sched.h>

static inline int granule_execute_atomic_task(struct scheduler *scheduler, struct scheduler_parloop *loop) {
  (void)scheduler;
  return granule_futhark_code(granule_execute_atomic(loop->info.plan, loop->iterations, loop->fn, loop->args));
}

#define GRANULE_FETCH(name, operator, cell, value, order) \
  (subtask_id != GRANULE_ALONE ? __atomic_fetch_##name(cell, value, order) : __extension__({ \
    __typeof__(*(cell)) granule_old = *(cell); \
    *(cell) = (__typeof__(*(cell)))((uint64_t)granule_old operator (uint64_t)(value)); \
    granule_old; \
  }))

/* Alone, the cell still holds what the retry loop read. The cell may be a float's bits, hence the memcpy. */
#define GRANULE_RETRY(cell, old, value, ...) \
  (subtask_id != GRANULE_ALONE ? __atomic_compare_exchange_n(cell, old, value, __VA_ARGS__) \
                               : (memcpy(cell, &(__typeof__(*(cell))){value}, sizeof *(cell)), true))

/* Takes or releases the spin lock of a bin, and keeps in `held` the lock that the subtask then holds.
   Each successful swap is sequentially consistent, and pairs with the next, publishing the bin. */
static inline bool granule_swap_lock(int32_t **held, int32_t *lock, int32_t *old, int32_t locked) {
  bool swapped = __atomic_compare_exchange_n(lock, old, locked, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
  if (swapped) *held = locked ? lock : NULL;
  /* The holder may need this CPU. Relaxed: the caller tries the swap again. */
  for (int spins = 0; !swapped && __atomic_load_n(lock, __ATOMIC_RELAXED) != 0; spins++) {
    if (spins >= 100) sched_yield();
  }
  return swapped;
}

#define GRANULE_SWAP_LOCK(alone, held, lock, old, locked, ...) ((alone) || granule_swap_lock(held, lock, old, locked))

/* Release: pairs with the swap that next takes the lock. */
static inline void granule_unlock(int32_t *held) {
  if (held != NULL) __atomic_store_n(held, 0, __ATOMIC_RELEASE);
}
