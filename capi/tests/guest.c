/* The library in someone else's process: signals and fork. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void a_signal_that_is_blocked_after_the_start_can_be_waited_for(void) {
  granule_context *context = context_with_threads(3);
  granule_runtime *runtime;
  OK(granule_runtime_new(context, &(granule_runtime_options){.backends = GRANULE_CPU}, &runtime));
  sigset_t set;
  int received;
  CHECK(sigemptyset(&set) == 0 && sigaddset(&set, SIGTERM) == 0 && pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
  CHECK(kill(getpid(), SIGTERM) == 0 && sigwait(&set, &received) == 0 && received == SIGTERM);
  CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0);
  OK(granule_runtime_free(runtime));
  OK(granule_context_free(context));
}

static void look_up(granule_context *context) {
  granule_model *model;
  site_of(context, "site");
  OK(granule_model_get(context, "model", GRANULE_MODEL_HISTORY, &model));
}

static int is_stopping;

static void *keep_looking_up(void *context) {
  while (!LOAD(&is_stopping)) look_up(context);
  return NULL;
}

static void a_child_can_look_up_names_while_another_thread_was(void) {
  granule_context *context = context_with_threads(3);
  pthread_t other;
  look_up(context);
  CHECK(pthread_create(&other, NULL, keep_looking_up, context) == 0);
  for (int round = 0; round < 100; round++) {
    int status;
    usleep(1000);
    pid_t child = fork();
    if (child == 0) {
      alarm(30);
      look_up(context);
      _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  ADD(&is_stopping, 1);
  CHECK(pthread_join(other, NULL) == 0);
  OK(granule_context_free(context));
}

static void a_child_is_refused_its_parents_runtime_and_can_start_its_own(void) {
  const granule_runtime_options options = {.backends = GRANULE_CPU};
  granule_context *context = context_with_threads(3);
  granule_runtime *runtime;
  int status;
  OK(granule_runtime_new(context, &options, &runtime));
  pid_t child = fork();
  if (child == 0) {
    alarm(30);
    REFUSED(granule_wait(runtime), "fork");
    OK(granule_runtime_free(runtime));
    _exit(granule_runtime_new(context, &options, &runtime) || granule_wait(runtime) || granule_runtime_free(runtime) ||
          granule_context_free(context));
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  OK(granule_runtime_free(runtime));
  OK(granule_context_free(context));
}

int main(void) {
  a_child_is_refused_its_parents_runtime_and_can_start_its_own();
  a_signal_that_is_blocked_after_the_start_can_be_waited_for();
  a_child_can_look_up_names_while_another_thread_was();
  return puts("guest: ok") < 0;
}
