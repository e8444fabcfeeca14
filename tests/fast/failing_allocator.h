/* Put before a kernel's source, this makes allocation number $FAIL_AT, counted from the moment that
   the variable changes, fail. */
#include <stdlib.h>

static void *failing_alloc(size_t bytes) {
    static int wanted, count;
    if (atoi(getenv("FAIL_AT")) != wanted) {
        wanted = atoi(getenv("FAIL_AT"));
        count = 0;
    }
    return ++count == wanted ? NULL : malloc(bytes);
}
#define malloc failing_alloc
