/* Reading JSON strictly as in RFC 8259, one token at a time, without allocating. */
#ifndef APO_JSON_H
#define APO_JSON_H
#include <stdbool.h>
#include <stddef.h>

enum { APO_JSON_DEEPEST = 64, APO_JSON_LONGEST_NUMBER = 400 };

/* Each takes the start of its token, and returns what follows it, or NULL if it is malformed. */
const char *apo_json_skip_value(const char *at, int depth);
const char *apo_json_read_number(const char *at, double *value);
/* Writes one character of a string, of up to 4 bytes. `at` is not the closing quote. */
const char *apo_json_read_character(const char *at, char bytes[4], size_t *count);

const char *apo_json_skip_space(const char *at);

/* A walk through an array or object. */
typedef struct {
    const char *at;  /* the value; move it past that before the next step. NULL after a mistake */
    const char *key; /* its opening quote, in an object */
    char closer;
    size_t count;
} apo_json_walk;

apo_json_walk apo_json_enter(const char *at);

/* False at the end, where `at` is past the closing bracket, and after a mistake. */
bool apo_json_step(apo_json_walk *walk);
#endif
