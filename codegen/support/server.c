/* ---- The server. A command that fails leaves the variables as they were. ---- */

#define RT_BUCKETS 1024

struct rt_variable {
  struct rt_variable *next;
  const struct rt_type *type;
  struct rt_leaf *value;
  char name[];
};

struct rt_server {
  struct futhark_context *ctx;
  struct rt_variable *buckets[RT_BUCKETS];
  /* The command's arguments. */
  char **words;
  size_t count;
};

/* Like every function here that returns null or false, it has left its message in the context. */
#define RT_REFUSE(server, ...) (rt_record_error((server)->ctx, __VA_ARGS__), false)

/* The link that leads to the variable, or the null one where it would go. */
static struct rt_variable **rt_link_to(struct rt_server *server, const char *name) {
  uint32_t hash = 0;
  for (const char *letter = name; *letter; letter++) hash = hash * 31 + (unsigned char)*letter;
  struct rt_variable **link = &server->buckets[hash % RT_BUCKETS];
  while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
  return link;
}

/* Of any type if `type` is null. */
static struct rt_variable *rt_get_variable(struct rt_server *server, const char *name,
                                           const struct rt_type *type) {
  struct rt_variable *variable = *rt_link_to(server, name);
  if (!variable) {
    rt_record_error(server->ctx, "Unknown variable: %s\n", name);
  } else if (type && variable->type != type) {
    rt_record_error(server->ctx, "Wrong input type: expected %s, but %s has type %s\n", type->name, name,
                    variable->type->name);
    return NULL;
  }
  return variable;
}

/* A variable that has no value yet. */
static struct rt_variable *rt_add_variable(struct rt_server *server, const char *name,
                                           const struct rt_type *type) {
  struct rt_variable **link = rt_link_to(server, name);
  if (*link) {
    rt_record_error(server->ctx, "Variable already exists: %s\n", name);
    return NULL;
  }
  if (!(*link = calloc(1, sizeof **link + strlen(name) + 1))) {
    rt_record_error(server->ctx, "Out of memory: no room for a variable.\n");
    return NULL;
  }
  (*link)->type = type;
  memcpy((*link)->name, name, strlen(name));
  return *link;
}

static void rt_remove_variable(struct rt_server *server, struct rt_variable **link) {
  struct rt_variable *variable = *link;
  if (!variable) return;
  *link = variable->next;
  rt_free_value(server->ctx, variable->type, variable->value);
  free(variable);
}

/* Removes the variables named by `count` words, `step` apart. */
static void rt_remove_variables(struct rt_server *server, char **names, size_t count, size_t step) {
  for (size_t index = 0; index < count; index++) rt_remove_variable(server, rt_link_to(server, names[index * step]));
}

/* A variable with a value of zeros. */
static struct rt_leaf *rt_add_value(struct rt_server *server, const char *name, const struct rt_type *type) {
  struct rt_variable *variable = rt_add_variable(server, name, type);
  if (!variable) return NULL;
  if ((variable->value = rt_new_value(server->ctx, type))) return variable->value;
  rt_remove_variable(server, rt_link_to(server, name));
  return NULL;
}

static const struct rt_type *rt_get_type(struct rt_server *server, const char *name) {
  for (const struct rt_type *const *type = rt_types; *type; type++) {
    if (strcmp((*type)->name, name) == 0) return *type;
  }
  rt_record_error(server->ctx, "Unknown type: %s\n", name);
  return NULL;
}

static bool rt_is_record(struct rt_server *server, const struct rt_type *type) {
  return type && (type->kind == RT_RECORD || RT_REFUSE(server, "Not a record type: %s\n", type->name));
}

static const struct rt_entry *rt_get_entry(struct rt_server *server) {
  const struct rt_entry *entry = rt_find_entry(server->words[0]);
  if (!entry) rt_record_error(server->ctx, "Unknown entry point: %s\n", server->words[0]);
  return entry;
}

static bool rt_command_call(struct rt_server *server) {
  const struct rt_entry *entry = rt_get_entry(server);
  if (!entry) return false;
  int arguments = entry->argument_count, results = entry->result_count, added = 0;
  if (server->count != 1 + (size_t)(results + arguments)) {
    return RT_REFUSE(server, "%s takes %d output and %d input variables\n", entry->name, (int64_t)results,
                     (int64_t)arguments);
  }
  char **names = server->words + 1;
  struct rt_leaf *values[RT_MAX_PORTS] = {NULL};
  for (int port = 0; port < arguments; port++) {
    struct rt_variable *input = rt_get_variable(server, names[results + port], entry->ports[port].type);
    if (!input) return false;
    values[port] = input->value;
  }
  struct rt_variable *outputs[RT_MAX_PORTS];
  for (; added < results; added++) {
    if (!(outputs[added] = rt_add_variable(server, names[added], entry->ports[arguments + added].type))) break;
  }
  int64_t micros;
  if (added < results || rt_timed_call(server->ctx, entry, values, &micros) != RT_OK) {
    rt_remove_variables(server, names, (size_t)added, 1);
    return false;
  }
  for (int result = 0; result < results; result++) outputs[result]->value = values[arguments + result];
  printf("runtime: %" PRId64 "\n", micros);
  return true;
}

static bool rt_command_restore(struct rt_server *server) {
  const char *path = server->words[0];
  if (server->count % 2 == 0) return RT_REFUSE(server, "Each variable needs a type\n");
  FILE *file = rt_open_utf8(path, false);
  if (!file) return RT_REFUSE(server, "Cannot read %s: %s\n", path, strerror(errno));
  struct rt_reader in = rt_open_reader(server->ctx, file);
  size_t added = 0;
  bool fine = true;
  for (char **pair = server->words + 1; fine && added < server->count / 2; pair += 2) {
    const struct rt_type *type = rt_get_type(server, pair[1]);
    struct rt_variable *variable = type ? rt_add_variable(server, pair[0], type) : NULL;
    added += variable != NULL;
    fine = variable && (variable->value = rt_read_value(&in, type));
    if (variable && !fine) {
      char cause[RT_MESSAGE_BYTES];
      memcpy(cause, server->ctx->error, sizeof cause);
      server->ctx->failed = 0;
      rt_record_error(server->ctx, "Failed to restore variable %s from %s: %s", pair[0], path, cause);
    }
  }
  if (fine && rt_skip_blanks(&in) != EOF) {
    fine = RT_REFUSE(server, "Expected EOF after reading %d values from %s\n", (int64_t)added, path);
  }
  fclose(file);
  if (!fine) rt_remove_variables(server, server->words + 1, added, 2);
  return fine;
}

static bool rt_all_exist(struct rt_server *server, size_t first) {
  for (size_t word = first; word < server->count; word++) {
    if (!rt_get_variable(server, server->words[word], NULL)) return false;
  }
  return true;
}

static bool rt_command_store(struct rt_server *server) {
  if (!rt_all_exist(server, 1)) return false;
  FILE *file = rt_open_utf8(server->words[0], true);
  bool fine = file;
  for (size_t word = 1; fine && word < server->count; word++) {
    const struct rt_variable *variable = *rt_link_to(server, server->words[word]);
    fine = rt_write_binary((struct rt_stream){rt_write_to_file, file}, variable->type, variable->value);
  }
  if (file && fclose(file) != 0) fine = false;
  return fine || RT_REFUSE(server, "Cannot write %s: %s\n", server->words[0], strerror(errno));
}

static bool rt_command_free(struct rt_server *server) {
  if (!rt_all_exist(server, 0)) return false;
  rt_remove_variables(server, server->words, server->count, 1);
  return true;
}

static bool rt_command_rename(struct rt_server *server) {
  struct rt_variable *old = rt_get_variable(server, server->words[0], NULL);
  struct rt_variable *renamed = old ? rt_add_variable(server, server->words[1], old->type) : NULL;
  if (!renamed) return false;
  renamed->value = old->value;
  old->value = NULL;
  rt_remove_variables(server, server->words, 1, 1);
  return true;
}

/* Text from the program must not pass for a line of the protocol. */
static void rt_print_guarded(const char *text) {
  /* Some clients end a line at a carriage return too. */
  for (char last = '\n'; *text; last = *text++) {
    if ((last == '\n' || last == '\r') && strncmp(text, "%%%", 3) == 0) putchar(' ');
    putchar(*text);
  }
}

static void rt_print_lines(const char *text) {
  rt_print_guarded(text);
  if (!*text || text[strlen(text) - 1] != '\n') putchar('\n');
}

static bool rt_print_ports(struct rt_server *server, bool results) {
  const struct rt_entry *entry = rt_get_entry(server);
  if (!entry) return false;
  const struct rt_port *ports = entry->ports + (results ? entry->argument_count : 0);
  for (int port = 0; port < (results ? entry->result_count : entry->argument_count); port++) {
    if (ports[port].unique) putchar('*');
    rt_print_lines(ports[port].type->name);
  }
  return true;
}

static bool rt_command_inputs(struct rt_server *server) { return rt_print_ports(server, false); }

static bool rt_command_outputs(struct rt_server *server) { return rt_print_ports(server, true); }

static bool rt_command_entry_points(struct rt_server *server) {
  (void)server;
  for (int index = 0; rt_entries[index]; index++) rt_print_lines(rt_entries[index]->name);
  return true;
}

static bool rt_command_types(struct rt_server *server) {
  (void)server;
  for (int index = 0; rt_types[index]; index++) rt_print_lines(rt_types[index]->name);
  return true;
}

static bool rt_command_fields(struct rt_server *server) {
  const struct rt_type *type = rt_get_type(server, server->words[0]);
  if (!rt_is_record(server, type)) return false;
  for (int field = 0; field < type->part_count; field++) {
    rt_print_guarded(type->parts[field].name);
    putchar(' ');
    rt_print_lines(type->parts[field].type->name);
  }
  return true;
}

static bool rt_command_new(struct rt_server *server) {
  const struct rt_type *type = rt_get_type(server, server->words[1]);
  if (!rt_is_record(server, type)) return false;
  if (server->count != 2 + (size_t)type->part_count) {
    return RT_REFUSE(server, "%s has %d fields\n", type->name, (int64_t)type->part_count);
  }
  char **names = server->words + 2;
  for (int field = 0; field < type->part_count; field++) {
    if (!rt_get_variable(server, names[field], type->parts[field].type)) return false;
  }
  struct rt_leaf *record = rt_add_value(server, server->words[0], type);
  for (int field = 0; record && field < type->part_count; field++) {
    rt_set_part(&type->parts[field], record, (*rt_link_to(server, names[field]))->value);
  }
  return record;
}

static bool rt_command_project(struct rt_server *server) {
  const struct rt_variable *record = rt_get_variable(server, server->words[1], NULL);
  if (!record || !rt_is_record(server, record->type)) return false;
  for (int index = 0; index < record->type->part_count; index++) {
    const struct rt_part *field = &record->type->parts[index];
    if (strcmp(field->name, server->words[2]) != 0) continue;
    struct rt_leaf *value = rt_add_value(server, server->words[0], field->type);
    if (value) rt_get_part(field, value, record->value);
    return value;
  }
  return RT_REFUSE(server, "%s has no field %s\n", record->type->name, server->words[2]);
}

static bool rt_command_clear(struct rt_server *server) { return futhark_context_clear_caches(server->ctx) == 0; }

static bool rt_command_report(struct rt_server *server) {
  return rt_print_report(stdout, server->ctx) || RT_REFUSE(server, "Out of memory.\n");
}

static bool rt_command_pause(struct rt_server *server) {
  futhark_context_pause_profiling(server->ctx);
  return true;
}

static bool rt_command_unpause(struct rt_server *server) {
  futhark_context_unpause_profiling(server->ctx);
  return true;
}

static bool rt_command_tuning_params(struct rt_server *server) { return rt_get_entry(server); }

static bool rt_command_tuning_param(struct rt_server *server) {
  return RT_REFUSE(server, "Unknown tuning parameter: %s\n", server->words[0]);
}

static const struct rt_command {
  const char *name;
  bool (*run)(struct rt_server *server);
  size_t fewest, most;
  const char *usage;
} rt_commands[] = {
    {"call", rt_command_call, 1, SIZE_MAX, "ENTRY OUTPUT... INPUT..."},
    {"restore", rt_command_restore, 1, SIZE_MAX, "FILE (VARIABLE TYPE)..."},
    {"store", rt_command_store, 1, SIZE_MAX, "FILE VARIABLE..."},
    {"free", rt_command_free, 0, SIZE_MAX, "VARIABLE..."},
    {"rename", rt_command_rename, 2, 2, "OLD NEW"},
    {"inputs", rt_command_inputs, 1, 1, "ENTRY"},
    {"outputs", rt_command_outputs, 1, 1, "ENTRY"},
    {"entry_points", rt_command_entry_points, 0, 0, ""},
    {"types", rt_command_types, 0, 0, ""},
    {"fields", rt_command_fields, 1, 1, "TYPE"},
    {"new", rt_command_new, 2, SIZE_MAX, "VARIABLE TYPE FIELD..."},
    {"project", rt_command_project, 3, 3, "VARIABLE RECORD FIELD"},
    {"clear", rt_command_clear, 0, 0, ""},
    {"report", rt_command_report, 0, 0, ""},
    {"pause_profiling", rt_command_pause, 0, 0, ""},
    {"unpause_profiling", rt_command_unpause, 0, 0, ""},
    {"tuning_params", rt_command_tuning_params, 1, 1, "ENTRY"},
    {"tuning_param_class", rt_command_tuning_param, 1, 1, "PARAMETER"},
    {"set_tuning_param", rt_command_tuning_param, 2, 2, "PARAMETER VALUE"},
    {NULL, NULL, 0, 0, NULL},
};

/* Splits the line in place; `words` has room for one more than half its length. */
static bool rt_run_line(struct rt_server *server, char *line, char **words) {
  const char *blanks = " \t\r\n";
  size_t count = 0;
  while (*(line += strspn(line, blanks))) {
    bool quoted = *line == '"';
    words[count++] = line += quoted;
    line += strcspn(line, quoted ? "\"" : blanks);
    if (*line) *line++ = '\0';
    else if (quoted) return RT_REFUSE(server, "A quotation mark is not closed\n");
  }
  if (count == 0) return true;
  server->words = words + 1;
  server->count = count - 1;
  const struct rt_command *command = rt_commands;
  while (command->name && strcmp(command->name, words[0]) != 0) command++;
  if (!command->name) return RT_REFUSE(server, "Unknown command: %s\n", words[0]);
  if (server->count >= command->fewest && server->count <= command->most) return command->run(server);
  return RT_REFUSE(server, "Usage: %s %s\n", command->name, command->usage);
}

/* Returns false at the end of the input, or if memory ran out. */
static bool rt_read_line(struct rt_string *line) {
  line->length = 0;
  for (int next = 0; next != '\n' && (next = getchar()) != EOF;) rt_append(line, "%c", next);
  return line->data && line->length > 0;
}

int main(int count, char **words) {
  struct rt_options options = rt_parse_options(count, words);
  struct rt_server server = {.ctx = rt_start(&options)};
  if (!server.ctx) return 1;

  struct rt_string line = {0};
  while (puts("%%% OK") != EOF && fflush(stdout) == 0 && rt_read_line(&line)) {
    server.ctx->failed = 0;
    words = malloc((line.length / 2 + 1) * sizeof *words);
    if (!(words ? rt_run_line(&server, line.data, words) : RT_REFUSE(&server, "Out of memory.\n"))) {
      puts("%%% FAILURE");
      rt_print_lines(server.ctx->error);
    }
    free(words);
  }
  free(line.data);
  for (int bucket = 0; bucket < RT_BUCKETS; bucket++) {
    while (server.buckets[bucket]) rt_remove_variable(&server, &server.buckets[bucket]);
  }
  futhark_context_free(server.ctx);
  return !feof(stdin) || ferror(stdout);
}
