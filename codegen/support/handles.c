/* ---- The C API's work. A scalar comes and goes by its address, any other value as its leaves. ---- */

RT_SUPPORT int rt_null_argument(struct futhark_context *ctx) {
  return RT_FAIL(ctx, RT_PROGRAM_ERROR, "Error: an argument is null.\n");
}

RT_SUPPORT bool rt_any_null(const void *const *pointers, int count) {
  for (int index = 0; index < count; index++) {
    if (!pointers[index]) return true;
  }
  return false;
}

/* The leaves of what the caller gave. A scalar's is put in `spare`. */
RT_SUPPORT struct rt_leaf *rt_import(const struct rt_type *type, const void *given, struct rt_leaf *spare) {
  if (type->kind != RT_SCALAR) return (struct rt_leaf *)given;
  __builtin_memset(spare, 0, sizeof *spare);
  rt_copy_bytes(&spare->held, given, (int64_t)rt_element_bytes(type->leaves->element));
  return spare;
}

/* Hands a value over to the caller. */
RT_SUPPORT void rt_export(struct futhark_context *ctx, const struct rt_type *type, struct rt_leaf *value,
                          void *out) {
  if (type->kind != RT_SCALAR) {
    rt_copy_bytes(out, &value, sizeof value);
    return;
  }
  if (type->leaves->element >= RT_BOOL) value->held.i8 = value->held.i8 != 0;
  rt_copy_bytes(out, &value->held, rt_elements[type->leaves->element].bytes);
  rt_free_value(ctx, type, value);
}

/* `given` has the arguments, then the places for the results. */
RT_SUPPORT int rt_api_call(struct futhark_context *ctx, const struct rt_entry *entry,
                           const void *const *given) {
  struct rt_leaf spares[RT_MAX_PORTS], *values[RT_MAX_PORTS] = {NULL};
  int arguments = entry->argument_count, ports = arguments + entry->result_count;
  rt_enter(ctx);
  if (rt_any_null(given, ports)) return rt_leave(ctx, rt_null_argument(ctx));
  for (int port = 0; port < arguments; port++) {
    values[port] = rt_import(entry->ports[port].type, given[port], &spares[port]);
  }
  int status = rt_call(ctx, entry, values + arguments, values);
  for (int port = arguments; port < ports && status == RT_OK; port++) {
    rt_export(ctx, entry->ports[port].type, values[port], (void *)given[port]);
  }
  return rt_leave(ctx, status);
}

/* An array with a copy of `data`, or with the caller's own memory if it is `borrowed`. */
RT_SUPPORT void *rt_api_new_array(struct futhark_context *ctx, const struct rt_type *type, const void *data,
                                  const int64_t *shape, bool borrowed) {
  int rank = type->leaves->rank;
  rt_enter(ctx);
  struct rt_leaf *array = rt_new_value(ctx, type);
  int status = array ? rt_check_shape(ctx, shape, rank) : RT_OUT_OF_MEMORY;
  if (status == RT_OK && !data && rt_count(shape, rank) > 0) status = rt_null_argument(ctx);
  if (status == RT_OK) {
    rt_copy_bytes(array->shape, shape, 8 * rank);
    if (borrowed && data) array->held.mem = (struct rt_mem){(void *)data, NULL};
    else status = rt_fill_leaf(ctx, *type->leaves, array, data);
  }
  array = rt_finish_value(ctx, type, array, status);
  rt_leave(ctx, status);
  return array;
}

RT_SUPPORT int rt_api_free(struct futhark_context *ctx, const struct rt_type *type, void *value) {
  rt_enter(ctx);
  rt_free_value(ctx, type, value);
  return rt_leave(ctx, RT_OK);
}

RT_SUPPORT int rt_api_values(struct futhark_context *ctx, const struct rt_type *type, const void *handle,
                             void *data) {
  const struct rt_leaf *array = handle;
  rt_enter(ctx);
  int64_t bytes = array ? rt_leaf_bytes(*type->leaves, array) : 0;
  if (!array || (bytes > 0 && !data)) return rt_leave(ctx, rt_null_argument(ctx));
  rt_copy_bytes(data, array->held.mem.data, bytes);
  return rt_leave(ctx, RT_OK);
}

RT_SUPPORT unsigned char *rt_api_data(struct futhark_context *ctx, const void *array) {
  (void)ctx;
  return array ? ((const struct rt_leaf *)array)->held.mem.data : NULL;
}

RT_SUPPORT const int64_t *rt_api_shape(struct futhark_context *ctx, const void *array) {
  (void)ctx;
  return array ? ((const struct rt_leaf *)array)->shape : NULL;
}

/* Copies the element at `indices`, of which there are as many as its type has dimensions fewer. */
RT_SUPPORT int rt_api_index(struct futhark_context *ctx, const struct rt_type *array_type,
                            const struct rt_type *element_type, void *out, const void *handle, int rank,
                            const int64_t *indices) {
  const struct rt_leaf *array = handle;
  rt_enter(ctx);
  if (!array || !out) return rt_leave(ctx, rt_null_argument(ctx));
  int64_t flat = 0;
  for (int axis = 0; axis < rank; axis++) {
    if (!ult64(indices[axis], array->shape[axis])) {
      rt_record_error(ctx, "Error: index %d is out of bounds for size %d.\n", indices[axis],
                      array->shape[axis]);
      return rt_leave(ctx, RT_OTHER_ERROR);
    }
    flat = add64(mul64(flat, array->shape[axis]), indices[axis]);
  }
  struct rt_leaf *element = rt_new_value(ctx, element_type);
  int status = element ? RT_OK : RT_OUT_OF_MEMORY;
  for (int leaf = 0; leaf < element_type->leaf_count && status == RT_OK; leaf++) {
    struct rt_leaf_type type = element_type->leaves[leaf];
    const char *data = array[leaf].held.mem.data;
    for (int axis = 0; axis < type.rank; axis++) element[leaf].shape[axis] = array[leaf].shape[rank + axis];
    /* An array of units has no bytes, even when its element is asked for as a bool. */
    if (!data || array_type->leaves[leaf].element == RT_UNIT) data = NULL;
    else data += flat * rt_leaf_bytes(type, &element[leaf]);
    status = rt_fill_leaf(ctx, type, &element[leaf], data);
  }
  if (rt_finish_value(ctx, element_type, element, status)) rt_export(ctx, element_type, element, out);
  return rt_leave(ctx, status);
}

/* A tagged sum has the number of its variant in its first leaf. */
RT_SUPPORT int rt_api_variant(struct futhark_context *ctx, const struct rt_type *type, const void *sum,
                              bool tagged) {
  uint64_t number = 0;
  (void)ctx;
  if (sum && tagged) rt_copy_bytes(&number, sum, (int64_t)rt_element_bytes(type->leaves->element));
  return sum ? (int)number : -1;
}

/* Joins `count` parts from `first` on. They must agree in `rank` outer dimensions. A negative variant is none. */
RT_SUPPORT int rt_api_join(struct futhark_context *ctx, const struct rt_type *type, void *out, int variant,
                           int rank, int first, int count, const void *const *given) {
  rt_enter(ctx);
  if (!out || rt_any_null(given, count)) return rt_leave(ctx, rt_null_argument(ctx));
  struct rt_leaf spare, *whole = rt_new_value(ctx, type);
  if (!whole) return rt_leave(ctx, RT_OUT_OF_MEMORY);
  if (variant >= 0) whole->held.i64 = variant;
  for (int index = 0; index < count; index++) {
    const struct rt_part *part = &type->parts[first + index];
    rt_set_part(part, whole, rt_import(part->type, given[index], &spare));
  }
  int status = RT_OK;
  for (int leaf = 1; leaf < type->leaf_count; leaf++) {
    if (__builtin_memcmp(whole->shape, whole[leaf].shape, 8 * (size_t)rank) != 0) {
      status = RT_FAIL(ctx, RT_OTHER_ERROR, "Error: the arrays to zip differ in shape.\n");
    }
  }
  if (rt_finish_value(ctx, type, whole, status)) rt_export(ctx, type, whole, out);
  return rt_leave(ctx, status);
}

/* The reverse of joining. */
RT_SUPPORT int rt_api_split(struct futhark_context *ctx, const struct rt_type *type, const void *whole,
                            int variant, int first, int count, const void *const *outs) {
  rt_enter(ctx);
  if (!whole || rt_any_null(outs, count)) return rt_leave(ctx, rt_null_argument(ctx));
  if (variant >= 0 && variant != rt_api_variant(ctx, type, whole, true)) {
    return rt_leave(ctx, RT_FAIL(ctx, RT_PROGRAM_ERROR, "Error: the %s is of another variant.\n", type->name));
  }
  struct rt_leaf *values[RT_MAX_PORTS];
  int status = RT_OK;
  for (int index = 0; index < count; index++) {
    const struct rt_part *part = &type->parts[first + index];
    if ((values[index] = rt_new_value(ctx, part->type))) rt_get_part(part, values[index], whole);
    else status = RT_OUT_OF_MEMORY;
  }
  for (int index = 0; index < count; index++) {
    const struct rt_type *part = type->parts[first + index].type;
    if (rt_finish_value(ctx, part, values[index], status)) rt_export(ctx, part, values[index], (void *)outs[index]);
  }
  return rt_leave(ctx, status);
}

RT_SUPPORT bool rt_measure(void *state, void *bytes, size_t count) {
  (void)bytes;
  *(size_t *)state += count;
  return true;
}

RT_SUPPORT bool rt_write_to_memory(void *state, void *bytes, size_t count) {
  rt_copy_bytes(*(char **)state, bytes, (int64_t)count);
  *(char **)state += count;
  return true;
}

RT_SUPPORT bool rt_read_from_memory(void *state, void *bytes, size_t count) {
  rt_copy_bytes(bytes, *(const char **)state, (int64_t)count);
  *(const char **)state += count;
  return true;
}

/* Gives the size. Unless `buffer` is null it also writes the value there, with malloc's help if need be. */
RT_SUPPORT int rt_api_store(struct futhark_context *ctx, const struct rt_type *type, const void *value,
                            void **buffer, size_t *size) {
  rt_enter(ctx);
  if (!value) return rt_leave(ctx, rt_null_argument(ctx));
  size_t bytes = 0;
  rt_write_binary((struct rt_stream){rt_measure, &bytes}, type, value);
  if (size) *size = bytes;
  if (!buffer) return rt_leave(ctx, RT_OK);
#if RT_HOSTED
  if (!*buffer) *buffer = malloc(bytes + 1);
#endif
  char *next = *buffer;
  if (!next) return rt_leave(ctx, RT_FAIL(ctx, RT_OUT_OF_MEMORY, "Out of memory: no buffer for the value.\n"));
  rt_write_binary((struct rt_stream){rt_write_to_memory, &next}, type, value);
  return rt_leave(ctx, RT_OK);
}

RT_SUPPORT void *rt_api_restore(struct futhark_context *ctx, const struct rt_type *type, const void *buffer) {
  const char *next = buffer;
  rt_enter(ctx);
  struct rt_leaf *value = rt_new_value(ctx, type);
  int status = !value ? RT_OUT_OF_MEMORY : buffer ? RT_OK : rt_null_argument(ctx);
  for (int leaf = 0; leaf < type->leaf_count && status == RT_OK; leaf++) {
    status = rt_read_binary(ctx, (struct rt_stream){rt_read_from_memory, &next}, type, value, leaf);
  }
  value = rt_finish_value(ctx, type, value, status);
  rt_leave(ctx, status);
  return value;
}
