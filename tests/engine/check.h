/* A C test prints each check that fails, and exits with check_outcome(). */
#ifndef APO_TEST_CHECK_H
#define APO_TEST_CHECK_H
#include <stdio.h>
#include <stdlib.h>

static int failed_checks;

#define CHECK(condition, ...)                                                                      \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            failed_checks++;                                                                       \
            printf("%s:%d: ", __FILE__, __LINE__);                                                 \
            printf(__VA_ARGS__);                                                                   \
            printf("\n");                                                                          \
        }                                                                                          \
    } while (0)

/* For set-up, without which the test cannot go on. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            printf("%s:%d: %s\n", __FILE__, __LINE__, #condition);                                 \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

static inline int check_outcome(void) {
    return failed_checks == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
#endif
