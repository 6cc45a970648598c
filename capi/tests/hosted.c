/* The hosted library: the shared tests on several contexts, and all that only it has. The argument is a folder. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

static const char *folder;

struct settings {
  int threads;
  bool reproducible, profiling, debugging;
  const char *model_dir;
};

static granule_context *start(struct settings settings) {
  granule_config *config = granule_config_new();
  granule_context *context;
  OK(granule_config_set_threads(config, settings.threads));
  OK(granule_config_set_reproducible(config, settings.reproducible));
  OK(granule_config_set_profiling(config, settings.profiling));
  OK(granule_config_set_debugging(config, settings.debugging));
  if (settings.model_dir != NULL) OK(granule_config_set_model_dir(config, settings.model_dir));
  OK(granule_context_new(config, &context));
  granule_config_free(config);
  CHECK(granule_context_threads(context) == settings.threads);
  return context;
}

static const char *in_folder(const char *name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return path;
}

static void *run_shared_tests(void *context) {
  test_loops(context);
  test_operations(context);
  return NULL;
}

static void any_number_of_threads_will_do(void) {
  const struct settings each[] = {{.threads = 1}, {.threads = 2}, {.threads = 3, .profiling = true},
                                  {.threads = 16}, {.threads = 3, .reproducible = true}};
  for (size_t index = 0; index < COUNT(each); index++) {
    granule_context *context = start(each[index]);
    run_shared_tests(context);
    test_tensors(context);
    if (each[index].threads > 1 && !each[index].reproducible) test_sharing(context);
    OK(granule_context_free(context));
  }
}

static void any_thread_may_call_any_context(void) {
  granule_context *contexts[] = {start((struct settings){.threads = 2}), start((struct settings){.threads = 3})};
  pthread_t callers[4];
  REFUSED(granule_context_sync(NULL), "context is null");
  for (int index = 0; index < 4; index++) {
    CHECK(pthread_create(&callers[index], NULL, run_shared_tests, contexts[index % 2]) == 0);
  }
  for (int index = 0; index < 4; index++) pthread_join(callers[index], NULL);
  CHECK(strcmp(granule_last_error(), "the context is null") == 0);
  OK(granule_context_free(contexts[0]));
  OK(granule_context_free(contexts[1]));
}

/* How many threads are using each worker id. */
static int users[2];

static int use_worker_id(void *data, int64_t start, int64_t end, int subtask, int worker) {
  (void)data, (void)start, (void)end, (void)subtask;
  CHECK(ADD(&users[worker], 1) == 0);
  usleep(50);
  ADD(&users[worker], -1);
  return 0;
}

static int use_then_refuse(void *data, granule_plan *plan, int64_t length, int subtasks, int worker) {
  use_worker_id(data, 0, 0, subtasks, worker);
  OK(granule_execute(plan, length, use_worker_id, data));
  return granule_execute(plan, -1, use_worker_id, data);
}

static void *prepare_many(void *site) {
  for (int call = 0; call < 100; call++) {
    REFUSED(granule_prepare(site, 4, GRANULE_STATIC, use_then_refuse, NULL, NULL), "length is negative");
  }
  return NULL;
}

static void a_worker_id_belongs_to_one_thread_at_a_time(void) {
  granule_context *context = start((struct settings){.threads = COUNT(users)});
  pthread_t callers[6];
  for (size_t index = 0; index < COUNT(callers); index++) {
    CHECK(pthread_create(&callers[index], NULL, prepare_many, site_of(context, "ids")) == 0);
  }
  for (size_t index = 0; index < COUNT(callers); index++) pthread_join(callers[index], NULL);
  OK(granule_context_free(context));
}

static int add_reciprocals(void *data, void *sum, size_t start, size_t end) {
  (void)data;
  for (size_t item = start; item < end; item++) *(float *)sum += 1.0f / (float)(item + 1);
  return 0;
}

static int add_floats(void *data, void *left, const void *right) {
  (void)data;
  *(float *)left += *(const float *)right;
  return 0;
}

static int sum_reciprocals(granule_context *context, const char *name, float *sum) {
  *sum = 0;
  return granule_reduce(site_of(context, name), 100000, sum, sizeof *sum, add_reciprocals, add_floats, NULL);
}

static void a_reproducible_sum_has_the_documented_grouping(void) {
  enum { PARTS = 158, LEAST = 100000 / PARTS, LONGER = 100000 % PARTS };
  float expected = 0, sum;
  for (size_t part = 0, first = 0; part < PARTS; first += LEAST + (part++ < LONGER)) {
    sum = 0;
    add_reciprocals(NULL, &sum, first, first + LEAST + (part < LONGER));
    expected += sum;
  }
  for (int threads = 1; threads <= 4; threads++) {
    granule_context *context = start((struct settings){.threads = threads, .reproducible = true});
    for (int round = 0; round < 50; round++) CHECK(sum_reciprocals(context, "sum", &sum) == 0 && sum == expected);
    OK(granule_context_free(context));
  }
}

static int check_triple(void *calls, int64_t start, int64_t end, int subtask, int worker) {
  (void)worker;
  CHECK(start == 3 * subtask && end == start + 3);
  ADD((int *)calls, 1);
  return 0;
}

static int run_triples(void *calls, granule_plan *plan, int64_t length, int subtasks, int worker) {
  (void)subtasks, (void)worker;
  return granule_execute(plan, length, check_triple, calls);
}

static void a_reproducible_dynamic_loop_has_the_documented_ranges(void) {
  for (int threads = 1; threads <= 3; threads++) {
    granule_context *context = start((struct settings){.threads = threads, .reproducible = true});
    for (int round = 0, calls = 0; round < 50; round++) {
      OK(granule_prepare(site_of(context, "triples"), 3 * 256, GRANULE_DYNAMIC, run_triples, NULL, &calls));
      CHECK(calls == 256 * (round + 1));
    }
    OK(granule_context_free(context));
  }
}

struct tally {
  int running, ways[2];
  int64_t sum, failing;
};

static int add_to_tally(void *data, int64_t start, int64_t end, int subtask, int worker) {
  struct tally *tally = data;
  bool is_alone = subtask == GRANULE_ALONE;
  (void)worker;
  CHECK((is_alone || subtask == 0) && (ADD(&tally->running, 1) == 0 || !is_alone));
  ADD(&tally->ways[is_alone], 1);
  for (int64_t item = start; item < end; item++) {
    if (is_alone) tally->sum += item;
    else ADD(&tally->sum, item);
  }
  CHECK(ADD(&tally->running, -1) == 1 || !is_alone);
  return start <= tally->failing && tally->failing < end ? 2 : 0;
}

static int run_tally(void *tally, granule_plan *plan, int64_t length, int subtasks, int worker) {
  (void)subtasks, (void)worker;
  return granule_execute_atomic(plan, length, add_to_tally, tally);
}

static void a_loop_of_atomics_is_told_when_it_runs_alone(int schedule, bool reproducible) {
  enum { LENGTH = 50000 };
  granule_context *context = start((struct settings){.threads = 3, .reproducible = reproducible});
  granule_site *site = site_of(context, "tally");
  struct tally tally = {.failing = -1};
  for (int round = 0; round < 40; round++) {
    tally.sum = 0;
    OK(granule_prepare(site, LENGTH, schedule, run_tally, NULL, &tally));
    CHECK(tally.sum == (int64_t)LENGTH * (LENGTH - 1) / 2);
  }
  CHECK(tally.ways[true] > 0 && (tally.ways[false] == 0) == reproducible);
  tally.failing = LENGTH - 1;
  CHECK(granule_prepare(site, LENGTH, schedule, run_tally, NULL, &tally) == 2);
  OK(granule_context_free(context));
}

struct trial {
  uint64_t rounds;
  int subtasks;
};

static int burn_rounds(void *trial, int64_t start, int64_t end, int subtask, int worker) {
  (void)subtask, (void)worker;
  burn(((struct trial *)trial)->rounds * (uint64_t)(end - start));
  return 0;
}

static int note_subtasks(void *trial, granule_plan *plan, int64_t length, int subtasks, int worker) {
  (void)worker;
  ((struct trial *)trial)->subtasks = subtasks;
  return granule_execute(plan, length, burn_rounds, trial);
}

static int subtasks_of(granule_context *context, const char *name, uint64_t rounds) {
  struct trial trial = {rounds, 0};
  OK(granule_prepare(site_of(context, name), 777, GRANULE_STATIC, note_subtasks, NULL, &trial));
  return trial.subtasks;
}

static int subtasks_of_a_trivial_operation(granule_context *context) { return subtasks_of(context, "trivial", 0); }

static void costs_and_models_last_in_the_model_folder(void) {
  granule_context *context = start((struct settings){.threads = 2, .model_dir = in_folder("models")});
  granule_model *model, *again;
  granule_prediction prediction;
  CHECK(subtasks_of_a_trivial_operation(context) == 128);
  for (int ones = 0; ones < 100;) ones = subtasks_of_a_trivial_operation(context) == 1 ? ones + 1 : 0;
  OK(granule_model_get(context, "solve", GRANULE_MODEL_HISTORY, &model));
  memset(&prediction, 0xff, sizeof prediction);
  OK(granule_model_predict(model, 0, 100, 0, &prediction));
  for (size_t word = 0; word < COUNT(prediction.reserved); word++) CHECK(prediction.reserved[word] == 0);
  CHECK(prediction.basis == GRANULE_BASIS_UNKNOWN && prediction.micros == 0);
  for (int sample = 0; sample < 10; sample++) {
    OK(granule_model_record(model, 1, 100, 0, 2.0));
    OK(granule_model_record(model, 1, 10000, 0, 200.0));
  }
  REFUSED(granule_model_record(model, 1, 100, 0, -1.0), "positive");
  REFUSED(granule_model_record(model, -1, 100, 0, 1.0), "implementation");
  REFUSED(granule_model_record(model, 1, 100, -1, 1.0), "flops");
  REFUSED(granule_model_record(NULL, 1, 100, 0, 1.0), "model is null");
  REFUSED(granule_model_predict(model, 1, 100, 0, NULL), "result is null");
  REFUSED(granule_model_get(context, "solve", 9, &again), "kind");
  REFUSED(granule_model_get(context, NULL, GRANULE_MODEL_POWER, &again), "name is null");
  CHECK(granule_model_get(context, "solve", GRANULE_MODEL_POWER, &again) == 0 && again == model);
  OK(granule_context_sync(context));

  granule_context *next = start((struct settings){.threads = 2, .model_dir = in_folder("models")});
  CHECK(subtasks_of_a_trivial_operation(next) < 128);
  OK(granule_model_get(next, "solve", GRANULE_MODEL_HISTORY, &model));
  OK(granule_model_predict(model, 1, 100, 0, &prediction));
  CHECK(prediction.basis == GRANULE_BASIS_MEASURED && prediction.micros == 2.0 && prediction.samples == 10);
  OK(granule_model_predict(model, 1, 1000, 0, &prediction));
  CHECK(prediction.basis == GRANULE_BASIS_INTERPOLATED && prediction.micros > 19.9 && prediction.micros < 20.1);
  OK(granule_context_free(next));
  OK(granule_context_free(context));
}

static void a_folder_that_cannot_be_written_fails_only_the_calls_that_save(void) {
  float sum;
  fclose(fopen(in_folder("file"), "w"));
  granule_context *context = start((struct settings){.threads = 1, .model_dir = in_folder("file/unsaved")});
  OK(sum_reciprocals(context, "sum", &sum));
  CHECK(granule_context_sync(context) == GRANULE_FILE_ERROR && strstr(granule_last_error(), "unsaved") != NULL);
  REFUSED(granule_context_sync(NULL), "context is null");
  CHECK(granule_context_free(context) == GRANULE_FILE_ERROR && strstr(granule_last_error(), "unsaved") != NULL);
}

static bool reports(granule_context *context, int format, const char *words) {
  char *report;
  OK(granule_context_report(context, format, &report));
  bool found = strstr(report, words) != NULL;
  granule_report_free(report);
  return found;
}

static void the_profile_pauses_and_resumes(void) {
  granule_context *context = start((struct settings){.threads = 2, .profiling = true});
  char *report;
  float sum;
  OK(sum_reciprocals(context, "first \"sum\"", &sum));
  OK(granule_context_pause_profiling(context));
  OK(sum_reciprocals(context, "unseen", &sum));
  OK(granule_context_resume_profiling(context));
  subtasks_of(context, "operation", 20000);
  CHECK(reports(context, GRANULE_REPORT_TEXT, "first") && !reports(context, GRANULE_REPORT_TEXT, "unseen"));
  CHECK(reports(context, GRANULE_REPORT_JSON, "\"name\":\"first \\\"sum\\\"\""));
  CHECK(reports(context, GRANULE_REPORT_JSON, "\"iterations\":777,"));
  OK(granule_context_reset_profile(context));
  CHECK(!reports(context, GRANULE_REPORT_TEXT, "first"));
  REFUSED(granule_context_report(context, 2, &report), "format");
  REFUSED(granule_context_report(context, GRANULE_REPORT_TEXT, NULL), "result is null");
  OK(granule_context_free(context));
}

static void debugging_logs_each_call(void) {
  char log[1000] = "";
  FILE *file = fopen(in_folder("log"), "w+");
  int standard_error = dup(2);
  dup2(fileno(file), 2);
  granule_context *context = start((struct settings){.threads = 1, .debugging = true});
  subtasks_of_a_trivial_operation(context);
  granule_context_free(context);
  dup2(standard_error, 2);
  rewind(file);
  CHECK(fread(log, 1, sizeof log - 1, file) > 0 && fclose(file) == 0);
  CHECK(strstr(log, "granule: new site \"trivial\"\n") && strstr(log, "777 items: Outer version, Static, 1 subtasks\n"));
}

static int free_own_context(void *context, size_t start, size_t end) {
  (void)start, (void)end;
  REFUSED(granule_context_free(context), "its own callback");
  return 0;
}

static int count_and_answer(void *data) {
  int *pair = data;
  pair[0]++;
  return pair[1];
}

static void a_join_calls_both_and_gives_the_first_code(void) {
  granule_site *site;
  int good[] = {0, 0}, bad[] = {0, 3}, worse[] = {0, 4};
  OK(granule_site_new("join", &site));
  CHECK(granule_join(site, count_and_answer, bad, count_and_answer, worse) == 3);
  CHECK(granule_join(site, count_and_answer, good, count_and_answer, worse) == 4);
  CHECK(strstr(granule_last_error(), "4, at site \"join\"") != NULL);
  REFUSED(granule_join(site, count_and_answer, good, NULL, NULL), "function is null");
  REFUSED(granule_join(NULL, count_and_answer, good, count_and_answer, bad), "site is null");
  CHECK(good[0] == 1 && bad[0] == 1 && worse[0] == 2);
  REFUSED(granule_site_new("", &site), "name");
  REFUSED(granule_context_current(NULL), "result is null");
  REFUSED(granule_context_run(NULL, count_and_answer, good), "context is null");
}

static void bad_arguments_are_refused(void) {
  granule_config *config = granule_config_new();
  granule_context *context;
  char *report;
  REFUSED(granule_config_set_threads(config, -1), "0 to 4096: -1");
  REFUSED(granule_config_set_threads(config, 4097), "0 to 4096");
  REFUSED(granule_config_set_threads(NULL, 1), "config is null");
  REFUSED(granule_config_set_logging(NULL, true), "config is null");
  REFUSED(granule_config_set_model_dir(config, NULL), "path");
  REFUSED(granule_config_set_model_dir(config, ""), "path");
  REFUSED(granule_context_new(config, NULL), "result is null");
  REFUSED(granule_context_report(NULL, GRANULE_REPORT_TEXT, &report), "context is null");
  REFUSED(granule_context_pause_profiling(NULL), "context is null");
  REFUSED(granule_context_resume_profiling(NULL), "context is null");
  REFUSED(granule_context_reset_profile(NULL), "context is null");
  OK(granule_context_new(NULL, &context));
  OK(granule_for(site_of(context, "free"), 4, free_own_context, context));
  OK(granule_context_free(context));
  OK(granule_context_free(NULL));
  granule_config_free(config);
  granule_config_free(NULL);
  granule_report_free(NULL);
}

int main(int count, char **arguments) {
  CHECK(count == 2 && strcmp(granule_last_error(), "") == 0);
  CHECK(strcmp(granule_version(), GRANULE_VERSION_STRING) == 0);
  folder = arguments[1];
  any_number_of_threads_will_do();
  any_thread_may_call_any_context();
  a_worker_id_belongs_to_one_thread_at_a_time();
  a_reproducible_sum_has_the_documented_grouping();
  a_reproducible_dynamic_loop_has_the_documented_ranges();
  for (int reproducible = 0; reproducible <= 1; reproducible++) {
    a_loop_of_atomics_is_told_when_it_runs_alone(GRANULE_STATIC_PER_THREAD, reproducible);
    a_loop_of_atomics_is_told_when_it_runs_alone(GRANULE_DYNAMIC, reproducible);
  }
  costs_and_models_last_in_the_model_folder();
  a_folder_that_cannot_be_written_fails_only_the_calls_that_save();
  the_profile_pauses_and_resumes();
  debugging_logs_each_call();
  a_join_calls_both_and_gives_the_first_code();
  bad_arguments_are_refused();
  return puts("hosted: ok") < 0;
}
