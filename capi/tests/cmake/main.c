/* Prints the header's version twice, the library's, and the sum of two cube roots from a loop. */
#include <granule.h>
#include <math.h>
#include <stdio.h>

static int take_roots(void *numbers, size_t start, size_t end) {
  for (size_t index = start; index < end; index++) ((double *)numbers)[index] = cbrt(((double *)numbers)[index]);
  return 0;
}

int main(void) {
  double numbers[] = {8, 27};
  granule_context *context;
  granule_site *site;
  if (granule_context_new(NULL, &context) || granule_site_get(context, "roots", &site) ||
      granule_for(site, 2, take_roots, numbers)) {
    return 1;
  }
  printf("%d.%d.%d %s %s %g\n", GRANULE_VERSION_MAJOR, GRANULE_VERSION_MINOR, GRANULE_VERSION_PATCH,
         GRANULE_VERSION_STRING, granule_version(), numbers[0] + numbers[1]);
  return granule_context_free(context);
}
