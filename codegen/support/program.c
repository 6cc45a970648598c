/* ---- What executables and servers share: options, start-up and calls ---- */

struct rt_options {
  const char *program;
  struct futhark_context_config config;
  const char *entry, *times;
  /* 0 if not given. */
  int runs;
  bool binary, silent;
};

static const struct rt_option {
  /* Those without a short form have a digit here. */
  char letter;
  const char *name, *value, *help;
} rt_option_list[] = {
#if !RT_SERVER
    {'e', "entry-point", "NAME", "The entry point to run; main by default"},
    {'r', "runs", "COUNT", "Run this many times, after one warm-up"},
    {'t', "write-runtime-to", "FILE", "Write each run's microseconds to the file"},
    {'b', "binary-output", NULL, "Print the results in the binary format"},
    {'n', "no-print-result", NULL, "Print no results"},
#endif
    {'0', "num-threads", "COUNT", "Threads to use, the main one included"},
    {'P', "profile", NULL, "Time each parallel operation, for the report"},
    {'L', "log", NULL, "Let the scheduler log to standard error"},
    {'D', "debugging", NULL, "Log, profile, and print the program's debug statements"},
    /* `granule compile` knows its own executables by this text, so it must not change. */
    {'1', "print-params", NULL, "List the tuning parameters; there are none"},
    {'2', "param", "NAME=VALUE", "Refused, as there are no tuning parameters"},
    {'2', "tuning", "FILE", "Ignored, as there are no tuning parameters"},
    {'2', "cache-file", "FILE", "Ignored, as there is nothing to cache"},
    {'h', "help", NULL, "Print this"},
    {0, NULL, NULL, NULL},
};

static __attribute__((noreturn)) void rt_usage_error(const struct rt_options *options, const char *problem,
                                                     const char *what) {
  fprintf(stderr, "%s: %s %s; see --help.\n", options->program, problem, what);
  exit(1);
}

static void rt_print_help(const char *program) {
  printf("Usage: %s [OPTION]...\n%s\n\n", program,
         RT_SERVER ? "Speaks Futhark's server protocol on standard input and output."
                   : "Reads an entry point's arguments from standard input, and prints its results.");
  for (const struct rt_option *option = rt_option_list; option->name; option++) {
    if (rt_is_digit(option->letter)) printf("      ");
    else printf("  -%c, ", option->letter);
    printf("--%s %-*s%s\n", option->name, 23 - (int)strlen(option->name), option->value ? option->value : "",
           option->help);
  }
}

static int rt_parse_count(const struct rt_options *options, const char *text, int least) {
  union rt_slot count;
  if (rt_is_digit(*text) && rt_parse_integer(text, false, RT_I32, &count) && count.i64 >= least) {
    return (int)count.i64;
  }
  rt_usage_error(options, least ? "expected a count of 1 or more, but found" : "expected a count, but found", text);
}

static void rt_apply_option(struct rt_options *options, const struct rt_option *option, const char *value) {
  if (option->value && !value) rt_usage_error(options, "a value must follow the option", option->name);
  if (strcmp(option->name, "param") == 0) rt_usage_error(options, "there is no tuning parameter", value);
  switch (option->letter) {
    case 'e': options->entry = value; break;
    case 'r': options->runs = rt_parse_count(options, value, 1); break;
    case 't': options->times = value; break;
    case 'b': options->binary = true; break;
    case 'n': options->silent = true; break;
    case '0': options->config.threads = rt_parse_count(options, value, 0); break;
    case 'P': options->config.profiling = true; break;
    case 'L': options->config.logging = true; break;
    case 'D': futhark_context_config_set_debugging(&options->config, 1); break;
    case 'h': rt_print_help(options->program); exit(0);
    case '1': exit(0);
  }
}

/* Both parsers return the last word they used. */
static char **rt_parse_long_option(struct rt_options *options, char **words) {
  const char *name = *words + 2;
  size_t length = strcspn(name, "=");
  const struct rt_option *option = rt_option_list;
  while (option->name && (strncmp(option->name, name, length) != 0 || option->name[length])) option++;
  if (!option->name || (name[length] && !option->value)) rt_usage_error(options, "unknown option", *words);
  rt_apply_option(options, option, name[length] ? name + length + 1 : option->value ? *++words : NULL);
  return words;
}

static char **rt_parse_short_options(struct rt_options *options, char **words) {
  for (const char *letter = *words + 1; *letter; letter++) {
    const struct rt_option *option = rt_option_list;
    while (option->name && option->letter != *letter) option++;
    if (!option->name || rt_is_digit(*letter)) rt_usage_error(options, "unknown option", *words);
    rt_apply_option(options, option, !option->value ? NULL : letter[1] ? letter + 1 : *++words);
    if (option->value) break;
  }
  return words;
}

static struct rt_options rt_parse_options(int count, char **words) {
  struct rt_options options = {.program = count > 0 ? words[0] : "program", .entry = "main"};
  for (words += count > 0; *words; words++) {
    if ((*words)[0] != '-' || !(*words)[1]) rt_usage_error(&options, "unexpected argument", *words);
    words = (*words)[1] == '-' ? rt_parse_long_option(&options, words) : rt_parse_short_options(&options, words);
  }
  return options;
}

/* Null, after printing why, if the context did not start. */
static struct futhark_context *rt_start(struct rt_options *options) {
  rt_use_binary_streams();
  struct futhark_context *ctx = futhark_context_new(&options->config);
  if (ctx && ctx->ready) return ctx;
  fprintf(stderr, "%s: %s", options->program, ctx ? ctx->error : "Out of memory.\n");
  futhark_context_free(ctx);
  return NULL;
}

static const struct rt_entry *rt_find_entry(const char *name) {
  for (const struct rt_entry *const *entry = rt_entries; *entry; entry++) {
    if (strcmp((*entry)->name, name) == 0) return *entry;
  }
  return NULL;
}

/* `values` has the arguments, and gets the results after them. */
static int rt_timed_call(struct futhark_context *ctx, const struct rt_entry *entry, struct rt_leaf **values,
                         int64_t *micros) {
  int64_t started = rt_nanos();
  int status = rt_call(ctx, entry, values + entry->argument_count, values);
  *micros = (rt_nanos() - started) / 1000;
  return status;
}

static bool rt_print_report(FILE *out, struct futhark_context *ctx) {
  char *report = futhark_context_report(ctx);
  bool fine = report && fprintf(out, "%s\n", report) > 0;
  free(report);
  return fine;
}

static bool rt_write_to_file(void *file, void *bytes, size_t count) {
  return fwrite(bytes, 1, count, file) == count;
}
