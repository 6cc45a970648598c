/* ---- The profile ---- */

/* Later calls count in the totals only. */
#define RT_MAX_EVENTS 100000

struct rt_totals {
  int64_t runs, iterations, nanos;
};

struct rt_profile {
  int workers;
  int64_t event_count;
  struct rt_event {
    int site;
    int64_t iterations, nanos;
  } events[RT_MAX_EVENTS];
  /* For each site: its whole calls, then each worker's subtasks. */
  struct rt_totals totals[];
};

RT_SUPPORT size_t rt_totals_bytes(int workers) {
  return RT_SITES * ((size_t)workers + 1) * sizeof(struct rt_totals);
}

/* Worker -1 stands for the whole call. */
RT_SUPPORT struct rt_totals *rt_totals_of(struct rt_profile *profile, int site, int worker) {
  return &profile->totals[(size_t)site * ((size_t)profile->workers + 1) + (size_t)(worker + 1)];
}

RT_SUPPORT void rt_record_time(struct rt_profile *profile, int site, int worker, int64_t iterations,
                               int64_t started) {
  int64_t nanos = rt_nanos() - started;
  struct rt_totals *totals = rt_totals_of(profile, site, worker);
  atomic_add64(&totals->runs, 1);
  atomic_add64(&totals->iterations, iterations);
  atomic_add64(&totals->nanos, nanos);
  int64_t event = worker < 0 ? atomic_add64(&profile->event_count, 1) : RT_MAX_EVENTS;
  if (event < RT_MAX_EVENTS) profile->events[event] = (struct rt_event){site, iterations, nanos};
}

/* Text that grows. When memory runs out its data becomes null, and stays so. */
struct rt_string {
  char *data;
  size_t length, room;
};

RT_SUPPORT void rt_append(struct rt_string *text, const char *format, ...) {
  while (text->data || text->room == 0) {
    va_list values;
    va_start(values, format);
    size_t left = text->room - text->length;
    size_t added = (size_t)vsnprintf(left ? text->data + text->length : NULL, left, format, values);
    va_end(values);
    if (added < left) {
      text->length += added;
      return;
    }
    char *grown = realloc(text->data, text->room = 2 * (text->length + added + 1));
    if (!grown) free(text->data);
    text->data = grown;
  }
}

/* Microseconds, whatever the locale. */
RT_SUPPORT void rt_write_duration(struct rt_string *out, int64_t nanos) {
  rt_append(out, "\"duration\":%" PRId64 ".%03d", nanos / 1000, (int)(nanos % 1000));
}

RT_SUPPORT void rt_write_totals(struct rt_string *out, const struct rt_totals *totals) {
  rt_append(out, "\"runs\":%" PRId64 ",\"iterations\":%" PRId64 ",", totals->runs, totals->iterations);
  rt_write_duration(out, totals->nanos);
}

RT_SUPPORT void rt_write_sites(struct rt_string *out, struct rt_profile *profile) {
  const char *separator = "";
  for (int site = 0; site < RT_SITES; site++) {
    if (rt_totals_of(profile, site, -1)->runs == 0) continue;
    rt_append(out, "%s{\"name\":\"%s\",", separator, rt_sites[site].name);
    rt_write_totals(out, rt_totals_of(profile, site, -1));
    rt_append(out, ",\"workers\":[");
    separator = "";
    for (int worker = 0; worker < profile->workers; worker++) {
      if (rt_totals_of(profile, site, worker)->runs == 0) continue;
      rt_append(out, "%s{\"worker\":%d,", separator, worker);
      rt_write_totals(out, rt_totals_of(profile, site, worker));
      rt_append(out, "}");
      separator = ",";
    }
    rt_append(out, "]}");
    separator = ",";
  }
}

/* Writes what was timed since the last report, as JSON. Site names hold nothing that needs escaping. */
RT_SUPPORT void rt_write_report(struct rt_string *out, struct futhark_context *ctx) {
  struct rt_profile *profile = ctx->profile;
  rt_append(out, "{\"memory\":{\"default space\":%zu},\"events\":[", ctx->peak_bytes);
  for (int64_t index = 0; profile && index < smin64(profile->event_count, RT_MAX_EVENTS); index++) {
    const struct rt_event *event = &profile->events[index];
    rt_append(out, "%s{\"name\":\"%s\",\"description\":\"%" PRId64 " iterations\",", index ? "," : "",
              rt_sites[event->site].name, event->iterations);
    /* Newer releases of `futhark profile` need these in place of the description. */
    rt_append(out, "\"provenance\":\"unknown\",\"details\":{\"iterations\":%" PRId64 "},", event->iterations);
    rt_write_duration(out, event->nanos);
    rt_append(out, "}");
  }
  rt_append(out, "],\"sites\":[");
  if (profile) {
    rt_write_sites(out, profile);
    profile->event_count = 0;
    memset(profile->totals, 0, rt_totals_bytes(profile->workers));
  }
  rt_append(out, "]}");
}
