/* Performance models and kappas in the hosted library. The argument is an empty scratch folder. No test depends on a clock. */
#include <math.h>

#include "check.h"

_Static_assert(sizeof(granule_arch) == 16 && sizeof(granule_shape) == 40 && sizeof(granule_work) == 88 &&
                   sizeof(granule_model_definition) == 120 && sizeof(granule_kappas) == 64,
               "a public struct has changed its size on 64-bit targets");

#define SIZED(n) (&(granule_work){.size = (n)})
#define NEAR(value, expected) CHECK(fabs((value) - (expected)) <= 1e-4 * (expected))
/* The call gives a callback's `code`, and the last error names it. */
#define STOPPED(call, code) CHECK((call) == code && strstr(granule_last_error(), "returned a code: " #code) != NULL)

static const granule_arch four_cores = {.backend = GRANULE_CPU, .cores = 4};
static const granule_arch opencl1 = {.backend = GRANULE_OPENCL, .device = 1};
static const granule_arch cuda1 = {.backend = GRANULE_CUDA, .device = 1};

static const char *scratch;
static granule_context *context;

/* A context that saves to `folder` within the scratch folder. It has one thread, as any wake would move the kappas. */
static granule_context *start(const char *folder) {
  char path[4096];
  granule_config *config = granule_config_new();
  granule_context *started;
  CHECK(snprintf(path, sizeof path, "%s/c-models-%s", scratch, folder) < (int)sizeof path);
  OK(granule_config_set_threads(config, 1));
  OK(granule_config_set_model_dir(config, path));
  OK(granule_context_new(config, &started));
  granule_config_free(config);
  return started;
}

static granule_model *define(const char *symbol, granule_model_definition definition) {
  granule_model *model;
  OK(granule_model_define(context, symbol, &definition, &model));
  return model;
}

static granule_model *history(const char *symbol) {
  granule_model *model;
  OK(granule_model_get(context, symbol, GRANULE_MODEL_HISTORY, &model));
  return model;
}

/* Records enough samples to calibrate a task. */
static void teach(granule_model *model, const granule_arch *arch, int implementation, const granule_work *work,
                  double micros) {
  for (int i = 0; i < 10; i++) OK(granule_model_record_work(model, arch, implementation, work, micros));
}

static granule_prediction predict(granule_model *model, const granule_arch *arch, int implementation,
                                  const granule_work *work) {
  granule_prediction prediction;
  OK(granule_model_predict_work(model, arch, implementation, work, &prediction));
  return prediction;
}

static int fastest(granule_model *model, const granule_arch *arch, int count, const granule_work *work) {
  int implementation;
  OK(granule_model_fastest(model, arch, count, work, &implementation));
  return implementation;
}

static uint32_t footprint_of(granule_model *model, int implementation, const granule_work *work) {
  uint32_t footprint;
  OK(granule_model_footprint(model, NULL, implementation, work, &footprint));
  return footprint;
}

static bool reports(granule_model *model, const char *words) {
  char *report;
  OK(granule_model_report(model, &report));
  bool has_them = strstr(report, words) != NULL;
  granule_report_free(report);
  return has_them;
}

static void each_architecture_has_its_own_samples(void) {
  granule_model *model = history("architectures");
  const granule_arch *archs[] = {NULL, &four_cores, &opencl1, &cuda1, &(granule_arch){.backend = GRANULE_CUDA}};
  const char *names[] = {"\"cpu0\"", "\"cpu0x4\"", "\"opencl1\"", "\"cuda1\"", "\"cuda0\""};
  for (size_t i = 0; i < COUNT(archs); i++) teach(model, archs[i], 0, SIZED(100), 1.0 + i);
  for (size_t i = 0; i < COUNT(archs); i++)
    CHECK(predict(model, archs[i], 0, SIZED(100)).micros == 1.0 + i && reports(model, names[i]));
  CHECK(predict(model, &(granule_arch){0}, 0, SIZED(100)).micros == 1.0);
  CHECK(predict(model, &(granule_arch){.cores = 2}, 0, SIZED(100)).basis == GRANULE_BASIS_UNKNOWN);

  /* The calls that take a plain size share the samples of one core. */
  OK(granule_model_record(model, 0, 100, 5e6, 9.0));
  CHECK(predict(model, NULL, 0, &(granule_work){.size = 100, .flops = 5e6}).samples == 1);
}

static void buffers_give_a_size_and_starpus_footprint(void) {
  granule_model *model = history("footprints");
  const granule_shape tile = {.element_size = 4, .rank = 2, .lengths = (size_t[]){960, 960}};
  granule_shape tiles[] = {tile, tile, tile};
  granule_work gemm = {.buffers = tiles, .buffer_count = 3};
  granule_prediction prediction;
  CHECK(footprint_of(model, 0, &(granule_work){.buffers = tiles, .buffer_count = 1}) == 0x617e5fe6);
  CHECK(footprint_of(model, 0, &gemm) == 0x24c84a50);
  teach(model, &cuda1, 0, &gemm, 850);
  CHECK(reports(model, "\"size\": 11059200"));
  OK(granule_model_predict_footprint(model, &cuda1, 0, 0x24c84a50, &prediction));
  CHECK(prediction.basis == GRANULE_BASIS_MEASURED && prediction.micros == 850);
  OK(granule_model_predict_footprint(model, &cuda1, 0, 0x617e5fe6, &prediction));
  CHECK(prediction.basis == GRANULE_BASIS_UNKNOWN);

  /* A tag or an element size parts tasks that have one footprint. */
  gemm.tag = 7;
  CHECK(footprint_of(model, 0, &gemm) == 0x24c84a50 && predict(model, &cuda1, 0, &gemm).samples == 0);
  gemm.tag = 0;
  tiles[2].element_size = 8;
  CHECK(footprint_of(model, 0, &gemm) == 0x24c84a50 && predict(model, &cuda1, 0, &gemm).samples == 0);
  gemm.size = 12;
  CHECK(footprint_of(model, 0, &gemm) == footprint_of(model, 0, SIZED(12)));
}

static void expect_fit(granule_model *model, int axis, const double *expected, size_t expected_count) {
  double fit[GRANULE_MAX_TERMS + 1];
  size_t count;
  OK(granule_model_coefficients(model, NULL, 0, axis, fit, COUNT(fit), &count));
  CHECK(count == expected_count);
  for (size_t i = 0; i < count; i++) NEAR(fit[i], expected[i]);
}

static void curves_are_fitted_to_sizes_and_flops(void) {
  granule_model *power = define("power", (granule_model_definition){.kind = GRANULE_MODEL_POWER});
  granule_model *offset = define("offset", (granule_model_definition){.kind = GRANULE_MODEL_POWER_PLUS_CONSTANT});
  expect_fit(power, GRANULE_AXIS_SIZE, NULL, 0);
  for (uint64_t n = 2; n <= 1024; n *= 2) {
    teach(power, NULL, 0, &(granule_work){.size = n, .flops = 6.0 * n * n}, 3.0 * n * n);
    teach(offset, NULL, 0, SIZED(n), 0.5 * n * n + 40);
  }
  expect_fit(power, GRANULE_AXIS_SIZE, (double[]){3, 2, 0}, 3);
  expect_fit(power, GRANULE_AXIS_FLOPS, (double[]){0.5, 1, 0}, 3);
  expect_fit(offset, GRANULE_AXIS_SIZE, (double[]){0.5, 2, 40}, 3);
  CHECK(predict(offset, NULL, 0, SIZED(2000)).basis == GRANULE_BASIS_EXTRAPOLATED);
  NEAR(predict(offset, NULL, 0, SIZED(2000)).micros, 2000040);

  double fit[3] = {-1, -1, -1};
  size_t count = 99;
  REFUSED(granule_model_coefficients(power, NULL, 0, GRANULE_AXIS_SIZE, fit, 2, &count), "coefficients: 3");
  REFUSED(granule_model_coefficients(power, NULL, 0, 2, fit, 3, &count), "axis is unknown: 2");
  REFUSED(granule_model_coefficients(power, NULL, 256, 0, fit, 3, &count), "not from 0 to 255");
  REFUSED(granule_model_coefficients(power, NULL, 0, 0, NULL, 3, &count), "coefficients is null");
  REFUSED(granule_model_coefficients(power, NULL, 0, 0, fit, 3, NULL), "result is null");
  CHECK(fit[0] == -1 && count == 99);
}

/* For parameters m and n, the terms m * n and n^2. */
static const uint8_t exponents[] = {1, 1, 0, 2};
static const granule_model_definition two_terms = {
    .kind = GRANULE_MODEL_MULTIPLE, .exponents = exponents, .term_count = 2, .parameter_count = 2};

static void a_multiple_regression_finds_each_factor(void) {
  granule_model *products = define("products", two_terms);
  granule_model *plain = define("plain", (granule_model_definition){.kind = GRANULE_MODEL_MULTIPLE});
  double mn[2];
  granule_work work = {.parameters = mn, .parameter_count = 2};
  for (mn[0] = 1; mn[0] < 100; mn[0] *= 3)
    for (mn[1] = 1; mn[1] < 100; mn[1] *= 4) {
      teach(products, NULL, 0, &work, 7 + 0.25 * mn[0] * mn[1] + 2 * mn[1] * mn[1]);
      teach(plain, NULL, 0, &work, 5 + 3 * mn[0] + 4 * mn[1]);
    }
  expect_fit(products, GRANULE_AXIS_SIZE, (double[]){7, 0.25, 2}, 3);
  expect_fit(plain, GRANULE_AXIS_SIZE, (double[GRANULE_MAX_PARAMETERS + 1]){5, 3, 4}, GRANULE_MAX_PARAMETERS + 1);
  mn[0] = 20, mn[1] = 10;
  CHECK(predict(products, NULL, 0, &work).basis == GRANULE_BASIS_INTERPOLATED);
  NEAR(predict(products, NULL, 0, &work).micros, 257);

  granule_model *found;
  OK(granule_model_get(context, "products", GRANULE_MODEL_MULTIPLE, &found));
  work.parameter_count = 1;
  REFUSED(granule_model_record_work(found, NULL, 0, &work, 1), "it has 1, and the model takes 2");
  REFUSED(granule_model_record(plain, 0, 1, 0, 1), "it has 0, and the model takes 1 to 8");
  expect_fit(products, GRANULE_AXIS_SIZE, (double[]){7, 0.25, 2}, 3);
}

/* Implementation 0 is quadratic, 1 is linear and costs `*data` to start, and 2 runs only on CUDA device 1. */
static double cost(void *data, const granule_arch *arch, int implementation, const granule_work *work) {
  CHECK(work->buffer_count == 0 && work->parameter_count == GRANULE_MAX_PARAMETERS);
  if (implementation == 2) return arch->backend == GRANULE_CUDA && arch->device == 1 ? 1 : -1;
  double n = (double)work->size;
  return (implementation == 0 ? n * n : *(double *)data + n) + work->flops + work->parameters[1];
}

static double start_up = 1000;

static void cost_functions_predict_and_choose(void) {
  granule_model_definition definition = {.kind = GRANULE_MODEL_PER_ARCH, .cost = cost, .data = &start_up};
  granule_model *model = define("per arch", definition);
  granule_prediction prediction;
  int choice;
  teach(model, NULL, 0, SIZED(10), 5);
  OK(granule_model_predict(model, 0, 10, 0, &prediction));
  CHECK(prediction.basis == GRANULE_BASIS_GIVEN && prediction.micros == 100 && !reports(model, "\"samples\""));
  granule_work work = {.size = 10, .flops = 20, .parameters = (double[]){0, 3}, .parameter_count = 2};
  CHECK(predict(model, &four_cores, 1, &work).micros == 1033);
  CHECK(predict(model, NULL, 2, &work).basis == GRANULE_BASIS_UNKNOWN);
  CHECK(fastest(model, NULL, 3, SIZED(10)) == 0 && fastest(model, NULL, 3, SIZED(100)) == 1);
  CHECK(fastest(model, &cuda1, 3, SIZED(10)) == 2 && fastest(model, &cuda1, 3, SIZED(1)) == 0);
  OK(granule_model_choose(model, NULL, 3, SIZED(100), &choice));
  CHECK(choice == 1);
  OK(granule_variants_fastest(model, 3, 128, &choice));
  CHECK(choice == 1);

  definition.kind = GRANULE_MODEL_COMMON;
  model = define("common", definition);
  CHECK(predict(model, NULL, 0, SIZED(10)).micros == 100 && predict(model, &four_cores, 1, SIZED(8)).micros == 252);
  NEAR(predict(model, &cuda1, 0, SIZED(10)).micros, 100 / 13.33);
  NEAR(predict(model, &opencl1, 0, SIZED(10)).micros, 100 / 12.22);
  CHECK(predict(model, &cuda1, 2, SIZED(10)).basis == GRANULE_BASIS_UNKNOWN);
}

/* Implementation 0 reads a whole matrix, and 1 only its first row. A device pads either by `*data`. */
static uint64_t elements_read(void *data, const granule_arch *arch, int implementation, const granule_work *work) {
  const size_t *lengths = work->buffers[0].lengths;
  return lengths[0] * (implementation == 0 ? lengths[1] : 1) + (arch->backend == GRANULE_CPU ? 0 : *(double *)data);
}

#define MATRIX(...) \
  {.buffers = &(granule_shape){.element_size = 4, .rank = 2, .lengths = (size_t[]){__VA_ARGS__}}, .buffer_count = 1}

struct measurements {
  const granule_work *works;
  /* The call of this number gives `code`, and no time. */
  int calls, last_call, code;
};

/* An element takes implementation 0 one microsecond, and implementation 1 fifty. */
static int measure(void *data, int implementation, size_t index, double *micros) {
  struct measurements *taken = data;
  if (++taken->calls == taken->last_call) return taken->code;
  granule_arch cpu = {.backend = GRANULE_CPU};
  *micros = (implementation == 0 ? 1.0 : 50.0) * elements_read(NULL, &cpu, implementation, &taken->works[index]);
  return 0;
}

static void each_implementation_has_its_own_size(void) {
  granule_model_definition definition = {.kind = GRANULE_MODEL_POWER, .size = elements_read, .data = &start_up};
  granule_model *model = define("sized", definition);
  const granule_work works[] = {MATRIX(10, 10), MATRIX(1000, 1000)}, flat = MATRIX(100, 20), tall = MATRIX(100, 90);
  struct measurements taken = {.works = works};
  int choice;
  OK(granule_model_calibrate(model, NULL, 2, works, 2, measure, &taken));
  CHECK(taken.calls == 40 && history("sized") == model);
  NEAR(predict(model, NULL, 0, &tall).micros, 9000);
  NEAR(predict(model, NULL, 1, &tall).micros, 5000);
  CHECK(fastest(model, NULL, 2, &flat) == 0 && fastest(model, NULL, 2, &tall) == 1);
  OK(granule_model_choose(model, NULL, 2, &works[1], &choice));
  CHECK(choice == 1);
  CHECK(footprint_of(model, 1, &tall) == footprint_of(history("footprints"), 0, SIZED(100)));
  REFUSED(granule_variants_fastest(model, 2, 100, &choice), "size function");

  /* A cost function gets the size function's result. */
  definition.kind = GRANULE_MODEL_PER_ARCH, definition.cost = cost;
  model = define("sized cost", definition);
  CHECK(predict(model, NULL, 1, &tall).micros == 1100 && predict(model, &cuda1, 1, &tall).micros == 2100);
}

static void calibration_stops_at_a_failure_and_resumes(void) {
  granule_model *model = history("calibrated");
  const granule_work works[] = {MATRIX(2, 3), {.flops = -1}};
  struct measurements taken = {.works = works, .last_call = 4, .code = 7};
  REFUSED(granule_model_calibrate(model, NULL, 1, works, 2, measure, &taken), "flops");
  REFUSED(granule_model_calibrate(model, NULL, 0, works, 1, measure, &taken), "not from 1 to 256: 0");
  REFUSED(granule_model_calibrate(model, NULL, 1, NULL, 1, measure, &taken), "works are null");
  REFUSED(granule_model_calibrate(model, NULL, 1, works, 1, NULL, &taken), "measures is null");
  CHECK(taken.calls == 0);
  STOPPED(granule_model_calibrate(model, &cuda1, 1, works, 1, measure, &taken), 7);
  CHECK(predict(model, &cuda1, 0, works).samples == 3);
  taken.last_call = 6, taken.code = 0;
  REFUSED(granule_model_calibrate(model, &cuda1, 1, works, 1, measure, &taken), "positive and finite");
  OK(granule_model_calibrate(model, &cuda1, 1, works, 1, measure, &taken));
  CHECK(taken.calls == 12 && predict(model, &cuda1, 0, works).micros == 6);
}

static void choosing_tries_each_and_settles_on_the_fastest(void) {
  granule_model *model = history("chosen");
  const double micros[] = {30, 20, 25};
  int runs[3] = {0}, choice;
  CHECK(fastest(model, &opencl1, 3, SIZED(5)) == -1);
  OK(granule_model_set_min_samples(model, 4));
  for (int call = 0; call < 50; call++) {
    OK(granule_model_choose(model, &opencl1, 3, SIZED(5), &choice));
    OK(granule_model_record_work(model, &opencl1, choice, SIZED(5), micros[choice]));
    runs[choice]++;
  }
  CHECK(runs[0] == 4 && runs[1] == 42 && runs[2] == 4 && fastest(model, &opencl1, 3, SIZED(5)) == 1);
  OK(granule_model_set_frozen(model, true));
  teach(model, &opencl1, 0, SIZED(5), 1);
  CHECK(predict(model, &opencl1, 0, SIZED(5)).samples == 4);
  OK(granule_model_set_frozen(model, false));
  teach(model, &opencl1, 0, SIZED(5), 30);
  CHECK(predict(model, &opencl1, 0, SIZED(5)).samples == 14);
}

struct runs {
  int of[2], code, input_code;
  size_t input_total;
};

static int run(void *data, int implementation) {
  struct runs *runs = data;
  runs->of[implementation]++;
  return runs->code;
}

static int make_input(void *data, size_t size) {
  struct runs *runs = data;
  runs->input_total += size;
  return runs->input_code;
}

static void only_runs_that_succeed_are_recorded(void) {
  granule_model *model = history("variants");
  struct runs runs = {.code = 3};
  teach(model, NULL, 0, SIZED(1024), 9e9);
  teach(model, NULL, 1, SIZED(1024), 1e9);
  STOPPED(granule_variants_run(model, 2, 1000, run, &runs), 3);
  STOPPED(granule_model_time(model, &cuda1, 1, SIZED(7), run, &runs), 3);
  STOPPED(granule_variants_calibrate(model, 1, (size_t[]){64}, 1, make_input, run, &runs), 3);
  CHECK(runs.of[0] == 1 && runs.of[1] == 2);
  runs = (struct runs){.input_code = 4};
  STOPPED(granule_variants_calibrate(model, 1, (size_t[]){64}, 1, make_input, run, &runs), 4);
  CHECK(runs.of[0] == 0 && predict(model, NULL, 0, SIZED(64)).samples == 0);

  runs = (struct runs){0};
  OK(granule_variants_run(model, 2, 1000, run, &runs));
  OK(granule_model_time(model, &cuda1, 1, SIZED(7), run, &runs));
  CHECK(predict(model, NULL, 1, SIZED(1024)).samples == 11 && predict(model, &cuda1, 1, SIZED(7)).samples == 1);
  OK(granule_variants_calibrate(model, 2, (size_t[]){63, 1000}, 2, make_input, run, &runs));
  CHECK(runs.of[0] == 10 && runs.of[1] == 12 && runs.input_total == 20 * 63);
  CHECK(predict(model, NULL, 0, SIZED(64)).samples == 10);
}

static void bad_definitions_leave_the_symbol_free(void) {
  const int multiple = GRANULE_MODEL_MULTIPLE;
  const struct {
    granule_model_definition definition;
    const char *cause;
  } cases[] = {
      {{.kind = 6}, "kind of model is unknown: 6"},
      {{.reserved = {[7] = 1}}, "reserved"},
      {{.kind = GRANULE_MODEL_COMMON}, "cost function is null"},
      {{.kind = GRANULE_MODEL_POWER, .cost = cost}, "have a cost function"},
      {{.exponents = exponents, .term_count = 2, .parameter_count = 2}, "only GRANULE_MODEL_MULTIPLE"},
      {{.kind = multiple, .exponents = exponents, .term_count = 17, .parameter_count = 1}, "16 terms: 17"},
      {{.kind = multiple, .exponents = exponents, .term_count = 1, .parameter_count = 9}, "8 exponents: 9"},
      {{.kind = multiple, .exponents = exponents, .term_count = 1}, "8 exponents: 0"},
      {{.kind = multiple, .exponents = exponents, .parameter_count = 2}, "count of terms is 0"},
      {{.kind = multiple, .term_count = 1, .parameter_count = 1}, "exponents are null"},
  };
  granule_model *model;
  for (size_t i = 0; i < COUNT(cases); i++) {
    REFUSED(granule_model_define(context, "new", &cases[i].definition, &model), cases[i].cause);
    CHECK(model == NULL);
  }
  REFUSED(granule_model_define(NULL, "new", &two_terms, &model), "context is null");
  REFUSED(granule_model_define(context, "", &two_terms, &model), "name is empty");
  REFUSED(granule_model_define(context, "new", NULL, &model), "definition is null");
  REFUSED(granule_model_define(context, "new", &two_terms, NULL), "result is null");
  REFUSED(granule_model_get(context, "new", multiple, &model), "needs granule_model_define");
  granule_model *first = define("new", two_terms);
  REFUSED(granule_model_define(context, "new", &(granule_model_definition){.size = elements_read}, &model),
          "symbol already: new");
  CHECK(reports(first, "\"multiple\"") && predict(first, NULL, 0, &(granule_work){.parameters = (double[]){1, 1}, .parameter_count = 2}).samples == 0);
}

/* Each call that takes these arguments refuses them, runs nothing, and leaves its result alone. */
static void expect_refusal(granule_model *model, const granule_arch *arch, int number, const granule_work *work,
                           const char *cause) {
  granule_prediction prediction = {.samples = 99};
  uint32_t footprint = 99;
  int choice = 99;
  REFUSED(granule_model_record_work(model, arch, number, work, 1), cause);
  REFUSED(granule_model_time(model, arch, number, work, run, NULL), cause);
  REFUSED(granule_model_predict_work(model, arch, number, work, &prediction), cause);
  REFUSED(granule_model_footprint(model, arch, number, work, &footprint), cause);
  REFUSED(granule_model_choose(model, arch, number + 1, work, &choice), cause);
  REFUSED(granule_model_fastest(model, arch, number + 1, work, &choice), cause);
  CHECK(prediction.samples == 99 && footprint == 99 && choice == 99);
}

static void bad_arguments_change_nothing(void) {
  granule_model *model = history("refusals");
  const struct {
    granule_arch arch;
    const char *cause;
  } archs[] = {
      {{.backend = GRANULE_CPU | GRANULE_CUDA}, "backend is unknown: 5"},
      {{.device = 1}, "device is out of range: 1 is not from 0 to 0"},
      {{.backend = GRANULE_CUDA, .device = 4096}, "device is out of range: 4096 is not from 0 to 4095"},
      {{.backend = GRANULE_OPENCL, .device = -1}, "device is out of range: -1"},
      {{.cores = 65536}, "cores are out of range: 65536 is not from 0 to 65535"},
      {{.backend = GRANULE_CUDA, .cores = 2}, "cores are out of range: 2"},
      {{.reserved = 1}, "reserved"},
  };
  const granule_shape shapes[] = {
      {.element_size = 0}, {.element_size = 1, .rank = 33}, {.element_size = 1, .rank = 1}, {.reserved = {1}}};
  const struct {
    granule_work work;
    const char *cause;
  } works[] = {
      {{.flops = INFINITY}, "flops are negative or not finite"},
      {{.buffer_count = 1}, "buffers are null"},
      {{.buffers = shapes, .buffer_count = SIZE_MAX}, "no array is this long"},
      {{.buffers = &shapes[0], .buffer_count = 1}, "element size is 0"},
      {{.buffers = &shapes[1], .buffer_count = 1}, "GRANULE_MAX_RANK: 33"},
      {{.buffers = &shapes[2], .buffer_count = 1}, "lengths are null"},
      {{.buffers = &shapes[3], .buffer_count = 1}, "reserved"},
      {{.parameter_count = 1}, "parameters are null"},
      {{.parameters = (double[9]){0}, .parameter_count = 9}, "8 parameters: 9"},
      {{.parameters = (double[]){NAN}, .parameter_count = 1}, "parameter is not finite"},
      {{.reserved = {[3] = 1}}, "reserved"},
  };
  char *before, *after;
  granule_prediction prediction;
  teach(model, NULL, 0, SIZED(1), 2);
  OK(granule_model_report(model, &before));

  for (size_t i = 0; i < COUNT(archs); i++) {
    expect_refusal(model, &archs[i].arch, 0, SIZED(1), archs[i].cause);
    REFUSED(granule_model_set_name(model, &archs[i].arch, 0, "name"), archs[i].cause);
  }
  for (size_t i = 0; i < COUNT(works); i++) {
    expect_refusal(model, NULL, 0, &works[i].work, works[i].cause);
    /* Its size function would crash on any of these. */
    expect_refusal(history("sized"), NULL, 0, &works[i].work, works[i].cause);
  }
  expect_refusal(NULL, NULL, 0, SIZED(1), "model is null");
  expect_refusal(model, NULL, 0, NULL, "work is null");
  expect_refusal(model, NULL, -1, SIZED(1), "is not from");
  expect_refusal(model, NULL, 256, SIZED(1), "is not from");
  REFUSED(granule_model_record_work(model, &cuda1, 0, SIZED(1), 0), "positive and finite");
  REFUSED(granule_model_time(model, NULL, 0, SIZED(1), NULL, NULL), "implementation is null");
  REFUSED(granule_model_predict_work(model, NULL, 0, SIZED(1), NULL), "result is null");
  REFUSED(granule_model_footprint(model, NULL, 0, SIZED(1), NULL), "result is null");
  REFUSED(granule_model_predict_footprint(model, NULL, 0, 0, NULL), "result is null");
  REFUSED(granule_model_predict_footprint(model, NULL, -1, 0, &prediction), "not from 0 to 255: -1");
  REFUSED(granule_model_choose(model, NULL, 1, SIZED(1), NULL), "result is null");
  REFUSED(granule_model_fastest(model, NULL, 1, SIZED(1), NULL), "result is null");
  REFUSED(granule_variants_fastest(model, 1, 1, NULL), "result is null");
  REFUSED(granule_variants_run(model, 257, 1, run, NULL), "not from 1 to 256: 257");
  REFUSED(granule_variants_run(model, 1, 1, NULL, NULL), "implementation is null");
  REFUSED(granule_variants_calibrate(model, 1, NULL, 1, make_input, run, NULL), "sizes are null");
  REFUSED(granule_variants_calibrate(model, 1, (size_t[]){8}, 1, NULL, run, NULL), "input is null");
  REFUSED(granule_variants_calibrate(model, 1, (size_t[]){8}, 1, make_input, NULL, NULL), "implementation is null");
  REFUSED(granule_model_set_name(model, NULL, 256, "name"), "not from 0 to 255: 256");
  REFUSED(granule_model_set_name(model, NULL, 1, "\xff"), "not UTF-8");
  REFUSED(granule_model_set_size_unit(model, NULL), "name is null");
  REFUSED(granule_model_set_unit(model, 2), "unit is unknown: 2");
  REFUSED(granule_model_set_min_samples(model, 0), "at least 1 sample: 0");
  REFUSED(granule_model_set_frozen(NULL, true), "model is null");
  REFUSED(granule_model_report(model, NULL), "result is null");

  OK(granule_model_report(model, &after));
  CHECK(strcmp(before, after) == 0);
  granule_report_free(before);
  granule_report_free(after);
}

static void expect_kappas(uint64_t awake, uint64_t asleep, uint64_t wake_latency, uint64_t wake_cost) {
  granule_kappas kappas;
  memset(&kappas, 0xff, sizeof kappas);
  OK(granule_context_kappas(context, &kappas));
  CHECK(memcmp(&kappas, &(granule_kappas){awake, asleep, wake_latency, wake_cost, {0}}, sizeof kappas) == 0);
}

static void kappas_are_set_whole_or_not_at_all(void) {
  expect_kappas(0, 72000, 0, 0);
  OK(granule_context_set_kappas(context, &(granule_kappas){.awake_ns = 3000, .wake_cost_ns = 5000}));
  OK(granule_context_set_kappas(context, &(granule_kappas){.wake_latency_ns = 45000, .asleep_ns = 1}));
  REFUSED(granule_context_set_kappas(context, &(granule_kappas){.awake_ns = 249}),
          "awake_ns is 249, and not from 250 to 16000");
  REFUSED(granule_context_set_kappas(context, &(granule_kappas){.awake_ns = 250, .wake_latency_ns = UINT64_MAX}),
          "not from 3750 to 240000");
  REFUSED(granule_context_set_kappas(context, &(granule_kappas){.awake_ns = 250, .wake_cost_ns = 48001}),
          "wake_cost_ns is 48001, and not from 750 to 48000");
  REFUSED(granule_context_set_kappas(context, &(granule_kappas){.awake_ns = 250, .reserved = {1}}), "reserved");
  REFUSED(granule_context_set_kappas(context, NULL), "kappas are null");
  REFUSED(granule_context_set_kappas(NULL, &(granule_kappas){0}), "context is null");
  REFUSED(granule_context_kappas(context, NULL), "result is null");
  REFUSED(granule_context_calibrate(NULL), "context is null");
  expect_kappas(3000, 100000, 45000, 5000);
}

static void models_and_kappas_come_back_in_a_new_context(void) {
  granule_model *model = history("architectures");
  OK(granule_model_set_name(model, &cuda1, 0, "tiled \"16\""));
  OK(granule_model_set_size_unit(model, "keys"));
  OK(granule_model_set_unit(model, GRANULE_UNIT_JOULES));
  OK(granule_context_free(context));

  context = start("saved");
  expect_kappas(3000, 100000, 45000, 5000);
  model = history("architectures");
  CHECK(predict(model, &four_cores, 0, SIZED(100)).micros == 2 && predict(model, &cuda1, 0, SIZED(100)).micros == 4);
  CHECK(reports(model, "\"tiled \\\"16\\\"\"") && reports(model, "\"keys\"") && reports(model, "\"joules\""));
  expect_fit(define("products", two_terms), GRANULE_AXIS_SIZE, (double[]){7, 0.25, 2}, 3);
  CHECK(fastest(history("chosen"), &opencl1, 3, SIZED(5)) == 1);
  OK(granule_context_free(context));
}

static void calibrating_measures_a_kappa(void) {
  granule_kappas kappas;
  context = start("measured");
  expect_kappas(0, 72000, 0, 0);
  OK(granule_context_calibrate(context));
  OK(granule_context_kappas(context, &kappas));
  CHECK(kappas.awake_ns >= 1000 && kappas.asleep_ns >= 2 * kappas.awake_ns);
  /* What was read can always be set. */
  OK(granule_context_set_kappas(context, &kappas));
  OK(granule_context_free(context));
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  scratch = argv[1];
  context = start("saved");
  each_architecture_has_its_own_samples();
  buffers_give_a_size_and_starpus_footprint();
  curves_are_fitted_to_sizes_and_flops();
  a_multiple_regression_finds_each_factor();
  cost_functions_predict_and_choose();
  each_implementation_has_its_own_size();
  calibration_stops_at_a_failure_and_resumes();
  choosing_tries_each_and_settles_on_the_fastest();
  only_runs_that_succeed_are_recorded();
  bad_definitions_leave_the_symbol_free();
  bad_arguments_change_nothing();
  kappas_are_set_whole_or_not_at_all();
  models_and_kappas_come_back_in_a_new_context();
  calibrating_measures_a_kappa();
  puts("models: ok");
  return 0;
}
