/* ---- The executable ---- */

static void rt_print_scalar(enum rt_element element, const void *data) {
  const char *type = rt_elements[element].name;
  int unused_bits = 64 - 8 * rt_elements[element].bytes;
  union rt_slot scalar = {.i64 = 0};
  rt_copy_bytes(&scalar, data, (int64_t)rt_element_bytes(element));
  if (element >= RT_BOOL) {
    fputs(scalar.i8 ? "true" : "false", stdout);
  } else if (element < RT_U8) {
    printf("%" PRId64 "%s", ashr64(shl64(scalar.i64, unused_bits), unused_bits), type);
  } else if (element < RT_F16) {
    printf("%" PRIu64 "%s", (uint64_t)scalar.i64, type);
  } else {
    double number = element == RT_F64 ? scalar.f64 : element == RT_F32 ? scalar.f32 : from_bits_f16(scalar.i16);
    if (isnan_f64(number)) printf("%s.nan", type);
    else if (isinf_f64(number)) printf("%s%s.inf", number < 0 ? "-" : "", type);
    else printf("%.*f%s", element == RT_F64 ? 15 : 6, number, type);
  }
}

/* Returns where the next row starts. */
static const char *rt_print_rows(enum rt_element element, int rank, const int64_t *shape, const char *data) {
  if (rank == 0) {
    rt_print_scalar(element, data);
    return element == RT_UNIT ? data : data + rt_element_bytes(element);
  }
  putchar('[');
  for (int64_t row = 0; row < *shape; row++) {
    if (row > 0) fputs(", ", stdout);
    data = rt_print_rows(element, rank - 1, shape + 1, data);
  }
  putchar(']');
  return data;
}

static void rt_print_value(struct rt_leaf_type type, const struct rt_leaf *leaf) {
  if (rt_count(leaf->shape, type.rank) > 0) {
    rt_print_rows(type.element, type.rank, leaf->shape, rt_leaf_data(type, leaf));
  } else {
    fputs("empty(", stdout);
    for (int axis = 0; axis < type.rank; axis++) printf("[%" PRId64 "]", leaf->shape[axis]);
    printf("%s)", rt_elements[type.element].name);
  }
  putchar('\n');
}

static void rt_free_ports(struct futhark_context *ctx, const struct rt_entry *entry, struct rt_leaf **values,
                          int first, int end) {
  for (int port = first; port < end; port++) {
    rt_free_value(ctx, entry->ports[port].type, values[port]);
    values[port] = NULL;
  }
}

/* Functions from here on print why they fail. */
static bool rt_read_arguments(const struct rt_options *options, struct futhark_context *ctx,
                              const struct rt_entry *entry, struct rt_leaf **values) {
  struct rt_reader in = rt_open_reader(ctx, stdin);
  for (int port = 0; port < entry->argument_count; port++) {
    const struct rt_type *type = entry->ports[port].type;
    if ((values[port] = rt_read_value(&in, type))) continue;
    fprintf(stderr, "%s: Cannot read input #%d of type %s: %s", options->program, port, type->name, ctx->error);
    return false;
  }
  /* With nothing to read, do not wait for the end of a terminal's input. */
  if (entry->argument_count == 0 || rt_skip_blanks(&in) == EOF) return true;
  fprintf(stderr, "%s: Expected EOF on stdin after reading input for \"%s\".\n", options->program, entry->name);
  return false;
}

/* A call may overwrite its unique arguments, so all but the last get copies. */
static int rt_run_on_copies(struct futhark_context *ctx, const struct rt_entry *entry, struct rt_leaf **values,
                            int64_t *micros) {
  struct rt_leaf *copies[RT_MAX_PORTS] = {NULL};
  int status = RT_OK;
  for (int port = 0; port < entry->argument_count && status == RT_OK; port++) {
    struct rt_leaf_type type = *entry->ports[port].type->leaves;
    if (!(copies[port] = rt_new_value(ctx, entry->ports[port].type))) {
      status = RT_OUT_OF_MEMORY;
    } else if (entry->ports[port].unique) {
      memcpy(copies[port]->shape, values[port]->shape, sizeof values[port]->shape);
      status = rt_fill_leaf(ctx, type, copies[port], rt_leaf_data(type, values[port]));
    } else {
      *copies[port] = rt_share_leaf(type, *values[port]);
    }
  }
  if (status == RT_OK) status = rt_timed_call(ctx, entry, copies, micros);
  rt_free_ports(ctx, entry, copies, 0, entry->argument_count + entry->result_count);
  return status;
}

static bool rt_run(const struct rt_options *options, struct futhark_context *ctx, const struct rt_entry *entry,
                   struct rt_leaf **values) {
  FILE *times = options->times ? fopen(options->times, "w") : NULL;
  int status = RT_OK, last = smax32(options->runs, 1) - 1;
  /* Run -1 is the warm-up. */
  for (int run = options->runs ? -1 : 0; run <= last && status == RT_OK && (times || !options->times); run++) {
    int64_t micros = 0;
    rt_set_timing(ctx, run >= 0);
    status = run < last ? rt_run_on_copies(ctx, entry, values, &micros) : rt_timed_call(ctx, entry, values, &micros);
    if (times && run >= 0 && status == RT_OK) fprintf(times, "%" PRId64 "\n", micros);
  }
  if (status != RT_OK) fprintf(stderr, "%s: %s", options->program, ctx->error);
  if (options->times && (!times || fclose(times) != 0)) {
    fprintf(stderr, "%s: Cannot write %s: %s.\n", options->program, options->times, strerror(errno));
    return false;
  }
  return status == RT_OK;
}

static bool rt_print_results(const struct rt_options *options, const struct rt_entry *entry,
                             struct rt_leaf **values) {
  for (int port = entry->argument_count; port < entry->argument_count + entry->result_count; port++) {
    const struct rt_type *type = entry->ports[port].type;
    if (options->binary) rt_write_binary((struct rt_stream){rt_write_to_file, stdout}, type, values[port]);
    else rt_print_value(*type->leaves, values[port]);
  }
  if (fflush(stdout) == 0 && !ferror(stdout)) return true;
  fprintf(stderr, "%s: Cannot write the results: %s.\n", options->program, strerror(errno));
  return false;
}

static const struct rt_entry *rt_choose_entry(const struct rt_options *options) {
  const struct rt_entry *entry = rt_find_entry(options->entry);
  if (!entry) {
    fprintf(stderr, "No entry point '%s'. Choose one of these with -e:\n", options->entry);
    for (int index = 0; rt_entries[index]; index++) fprintf(stderr, "%s\n", rt_entries[index]->name);
    return NULL;
  }
  for (int port = 0; port < entry->argument_count + (options->silent ? 0 : entry->result_count); port++) {
    const struct rt_type *type = entry->ports[port].type;
    if (type->kind == RT_SCALAR || type->kind == RT_ARRAY) continue;
    fprintf(stderr, "%s: Values of the opaque type %s have no external representation; use a server or a library.\n",
            options->program, type->name);
    return NULL;
  }
  return entry;
}

int main(int count, char **words) {
  struct rt_options options = rt_parse_options(count, words);
  const struct rt_entry *entry = rt_choose_entry(&options);
  struct futhark_context *ctx = entry ? rt_start(&options) : NULL;
  if (!ctx) return 1;

  struct rt_leaf *values[RT_MAX_PORTS] = {NULL};
  bool succeeded = rt_read_arguments(&options, ctx, entry, values) && rt_run(&options, ctx, entry, values) &&
                   (options.silent || rt_print_results(&options, entry, values));
  if (succeeded && ctx->profile) succeeded = rt_print_report(stderr, ctx);
  rt_free_ports(ctx, entry, values, 0, entry->argument_count + entry->result_count);
  futhark_context_free(ctx);
  return !succeeded;
}
