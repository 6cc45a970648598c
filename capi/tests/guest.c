/* The library in someone else's process: signals and fork. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void a_signal_that_is_blocked_after_the_start_can_be_waited_for(void) {
  granule_context *context = context_with_threads(3);
  sigset_t set;
  int received;
  CHECK(sigemptyset(&set) == 0 && sigaddset(&set, SIGTERM) == 0 && pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
  CHECK(kill(getpid(), SIGTERM) == 0 && sigwait(&set, &received) == 0 && received == SIGTERM);
  CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0);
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

int main(void) {
  a_signal_that_is_blocked_after_the_start_can_be_waited_for();
  a_child_can_look_up_names_while_another_thread_was();
  return puts("guest: ok") < 0;
}
