/* ---- Atomics. Each has a twin whose name ends in _alone, for a cell that no other thread is using. ---- */

#define RT_FETCH_ALONE(name, operator, N, suffix) \
  RT_INLINE int##N##_t atomic_##name##N##suffix(rt_cell##N *cell, int##N##_t value) { \
    int##N##_t old = *cell; \
    *cell = (int##N##_t)((uint64_t)old operator (uint64_t)value); \
    return old; \
  }

#define RT_ALONE(N, suffix) \
  RT_FETCH_ALONE(add, +, N, suffix) RT_FETCH_ALONE(sub, -, N, suffix) RT_FETCH_ALONE(and, &, N, suffix) \
  RT_FETCH_ALONE(or, |, N, suffix) RT_FETCH_ALONE(xor, ^, N, suffix) \
  RT_INLINE int##N##_t atomic_load##N##suffix(rt_cell##N *cell) { return *cell; } \
  RT_INLINE void atomic_store##N##suffix(rt_cell##N *cell, int##N##_t value) { *cell = value; } \
  RT_INLINE int##N##_t atomic_exchange##N##suffix(rt_cell##N *cell, int##N##_t value) { \
    int##N##_t old = *cell; \
    *cell = value; \
    return old; \
  } \
  RT_INLINE bool atomic_compare_exchange##N##suffix(rt_cell##N *cell, int##N##_t *expected, int##N##_t value) { \
    int##N##_t old = *cell; \
    bool equal = old == *expected; \
    if (equal) *cell = value; \
    *expected = old; \
    return equal; \
  }

#ifdef GRANULE_SINGLE_CORE
#define RT_SHARED(N) RT_ALONE(N, )
#else

/* Counting orders nothing: the end of a loop publishes what its subtasks wrote. */
#define RT_FETCH(name, N) \
  RT_INLINE int##N##_t atomic_##name##N(rt_cell##N *cell, int##N##_t value) { \
    return __atomic_fetch_##name(cell, value, __ATOMIC_RELAXED); \
  }

/* The exchanges are sequentially consistent, so that programs can build locks from them. */
#define RT_SHARED(N) \
  RT_FETCH(add, N) RT_FETCH(sub, N) RT_FETCH(and, N) RT_FETCH(or, N) RT_FETCH(xor, N) \
  RT_INLINE int##N##_t atomic_load##N(rt_cell##N *cell) { return __atomic_load_n(cell, __ATOMIC_RELAXED); } \
  RT_INLINE void atomic_store##N(rt_cell##N *cell, int##N##_t value) { \
    __atomic_store_n(cell, value, __ATOMIC_RELAXED); \
  } \
  RT_INLINE int##N##_t atomic_exchange##N(rt_cell##N *cell, int##N##_t value) { \
    return __atomic_exchange_n(cell, value, __ATOMIC_SEQ_CST); \
  } \
  RT_INLINE bool atomic_compare_exchange##N(rt_cell##N *cell, int##N##_t *expected, int##N##_t value) { \
    return __atomic_compare_exchange_n(cell, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
  }

#endif

/* A cell is the bits of an element of any type. */
#define RT_ATOMICS(N) \
  typedef int##N##_t __attribute__((may_alias)) rt_cell##N; \
  RT_SHARED(N) RT_ALONE(N, _alone)

RT_ATOMICS(8)
RT_ATOMICS(16)
RT_ATOMICS(32)
RT_ATOMICS(64)

/* An atomic in a loop that the scheduler may run alone. */
#define RT_UNLESS_ALONE(atomic, ...) (subtask == GRANULE_ALONE ? atomic##_alone(__VA_ARGS__) : atomic(__VA_ARGS__))

/* ---- Locks ---- */

RT_SUPPORT void rt_spin_lock(int32_t *lock) {
  while (atomic_exchange32(lock, 1)) {
    /* The holder may need this CPU. */
    for (unsigned spins = 0; atomic_load32(lock); spins++) {
      if (spins >= 100) rt_yield();
    }
  }
}

/* Release: pairs with the exchange that next takes the lock. */
RT_INLINE void rt_spin_unlock(int32_t *lock) {
#ifdef GRANULE_SINGLE_CORE
  *lock = 0;
#else
  __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
#endif
}

/* The locks in a table of the program's. Keys that are equal modulo this share one. A chip has few cores and little RAM. */
#define RT_LOCKS (RT_HOSTED ? 1 << 17 : 64)

RT_INLINE int32_t *rt_lock(int32_t *table, int64_t key) {
  int32_t *lock = table + (key & (RT_LOCKS - 1));
  rt_spin_lock(lock);
  return lock;
}

RT_INLINE int32_t *rt_unlock(int32_t *held) {
  if (held) rt_spin_unlock(held);
  return NULL;
}
