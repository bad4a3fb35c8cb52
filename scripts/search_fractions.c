/* Searches for minimum-aberration fractions, and prints their table.
 *   cc -O3 -march=native scripts/search_fractions.c -o build/search_fractions
 *   build/search_fractions > lua/apolune/doe/design/generators.lua
 * An argument from 2 to 7 stops it at 2^that runs.
 *
 * A fraction of 2^m runs is a set of columns, each a number below 2^m whose bits name the base
 * factors in its product. A word is a subset whose columns cancel. A beam search finds good sets;
 * then branch and bound tries, within a budget, to prove that none is better. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BITS = 7, MOST_RUNS = 1 << MOST_BITS, LONGEST = 8, BEAM = 4000, BUDGET = 2000000 };

typedef struct {
    bool has[MOST_RUNS];
    int64_t words[LONGEST + 1]; /* by length */
    bool expanded;
} fraction;

/* of[t][x] is the number of subsets of t columns whose product is x. */
typedef struct {
    int64_t of[LONGEST + 1][MOST_RUNS];
} products;

/* The best fractions of one size, in order, no two with the same words. */
typedef struct {
    fraction *members[BEAM];
    int count;
} beam;

static int bits, runs;
static beam beams[MOST_RUNS];

static int compare(const int64_t *a, const int64_t *b) {
    for (int t = 3; t <= LONGEST; t++) {
        if (a[t] != b[t]) return a[t] < b[t] ? -1 : 1;
    }
    return 0;
}

static void add_column(const products *from, int column, products *to) {
    for (int t = LONGEST; t >= 1; t--) {
        for (int x = 0; x < runs; x++) {
            to->of[t][x] = from->of[t][x] + from->of[t - 1][x ^ column];
        }
    }
    memmove(to->of[0], from->of[0], sizeof to->of[0]);
}

static int count_products(fraction *f, products *counts) {
    int size = 0;
    *counts = (products){.of = {{1}}};
    for (int column = 1; column < runs; column++) {
        if (f->has[column]) add_column(counts, column, counts), size++;
    }
    for (int t = 0; t <= LONGEST; t++) {
        f->words[t] = counts->of[t][0];
    }
    return size;
}

/* Makes the first independent columns the base factors. False if there are too few. */
static bool rebase(fraction *f) {
    int spanned[MOST_RUNS] = {0}, count = 1;
    bool is_spanned[MOST_RUNS] = {true}, has[MOST_RUNS];
    for (int column = 1; column < runs; column++) {
        if (!f->has[column] || is_spanned[column]) continue;
        for (int i = 0; i < count; i++) {
            spanned[count + i] = spanned[i] ^ column;
            is_spanned[spanned[count + i]] = true;
        }
        count *= 2;
    }
    if (count < runs) return false;
    memcpy(has, f->has, sizeof has);
    for (int i = 0; i < runs; i++) {
        f->has[i] = has[spanned[i]];
    }
    return true;
}

static void offer(fraction f, int size) {
    beam *b = &beams[size];
    int low = 0, high = b->count;
    while (low < high) {
        const int middle = (low + high) / 2, order = compare(f.words, b->members[middle]->words);
        if (order == 0) return;
        if (order < 0) high = middle;
        if (order > 0) low = middle + 1;
    }
    if (low == BEAM || !rebase(&f)) return;
    fraction *place = b->count == BEAM ? b->members[--b->count] : malloc(sizeof *place);
    if (!place) abort();
    memmove(b->members + low + 1, b->members + low, (size_t)(b->count++ - low) * sizeof place);
    f.expanded = false;
    *(b->members[low] = place) = f;
}

static void offer_uncounted(fraction f) {
    products counts;
    const int size = count_products(&f, &counts);
    offer(f, size);
}

/* Offers every fraction with one column more or less. */
static void expand(fraction *f) {
    products counts;
    const int size = count_products(f, &counts);
    f->expanded = true;
    for (int column = 1; column < runs; column++) {
        fraction next = *f;
        next.has[column] = !f->has[column];
        int64_t through = 0; /* subsets of t - 1 other columns whose product is this one */
        for (int t = 1; t <= LONGEST; t++) {
            next.words[t] += f->has[column] ? -through : counts.of[t - 1][column];
            through = counts.of[t][column] - next.words[t - 1];
        }
        offer(next, f->has[column] ? size - 1 : size + 1);
    }
}

/* Starts from the full factorial, the saturated fraction, and the doubles of the best fractions of
 * half the runs, whose structure no climb would find. */
static void search(const fraction *halves) {
    fraction full = {0}, saturated = {0};
    for (int column = 1; column < runs; column++) {
        full.has[column] = (column & (column - 1)) == 0;
        saturated.has[column] = true;
    }
    offer_uncounted(full);
    offer_uncounted(saturated);
    for (int size = bits - 1; size < runs / 2; size++) {
        fraction doubled = halves[size];
        memcpy(doubled.has + runs / 2, doubled.has, (size_t)runs / 2);
        offer_uncounted(doubled);
    }
    for (bool more = true; more;) {
        more = false;
        for (int step = 1; step < 2 * runs; step++) {
            const beam *b = &beams[step < runs ? step : 2 * runs - 1 - step];
            for (int i = 0; i < b->count; i++) {
                if (!b->members[i]->expanded) expand(b->members[i]), more = true;
            }
        }
    }
}

/* Fractions whose runs have the same counts of low settings have the same words of every length. */
static bool has_same_weights(const fraction *a, const fraction *b) {
    int surplus[MOST_RUNS] = {0};
    for (int run = 0; run < runs; run++) {
        int in_a = 0, in_b = 0;
        for (int column = 1; column < runs; column++) {
            if (__builtin_parity(run & column)) in_a += a->has[column], in_b += b->has[column];
        }
        surplus[in_a]++, surplus[in_b]--;
    }
    return memcmp(surplus, (int[MOST_RUNS]){0}, sizeof surplus) == 0;
}

typedef struct {
    const fraction *best;
    fraction trial;
    long budget;
} proof;

/* Whether no way of adding `left` of the `count` columns in `open` beats the best. A column adds at
 * least the words that it would add now, so the `left` cheapest columns give a bound. */
static bool holds(proof *p, const products *counts, const int *open, int count, int left) {
    int64_t bound[LONGEST + 1], added[MOST_RUNS][LONGEST + 1];
    int order[MOST_RUNS], sorted[MOST_RUNS];
    if (--p->budget < 0) return false;
    for (int i = 0; i < count; i++) {
        for (int t = 1; t <= LONGEST; t++) {
            added[i][t] = counts->of[t - 1][open[i]];
        }
        int place = i;
        for (; place > 0 && compare(added[i], added[order[place - 1]]) < 0; place--) {
            order[place] = order[place - 1];
        }
        order[place] = i;
    }
    for (int i = 0; i < count; i++) {
        sorted[i] = open[order[i]];
    }
    for (int first = 0; first + left <= count; first++) {
        for (int t = 1; t <= LONGEST; t++) {
            bound[t] = counts->of[t][0];
            for (int i = first; i < first + left; i++) {
                bound[t] += added[order[i]][t];
            }
        }
        const int verdict = compare(bound, p->best->words);
        if (verdict > 0) break;
        if (left == 0) return verdict == 0 && has_same_weights(&p->trial, p->best);
        products next;
        add_column(counts, sorted[first], &next);
        p->trial.has[sorted[first]] = true;
        if (!holds(p, &next, sorted + first + 1, left > 1 ? count - first - 1 : 0, left - 1))
            return false;
        p->trial.has[sorted[first]] = false;
    }
    return true;
}

/* Renaming the base factors turns a generator with the fewest letters into the first ones, so only
 * that generator need be tried for each number of letters. */
static bool is_proven(const fraction *best, int size) {
    proof p = {.best = best, .budget = BUDGET};
    for (int letters = 2; letters <= bits; letters++) {
        const int first = (1 << letters) - 1;
        int open[MOST_RUNS], count = 0;
        for (int column = 1; column < runs; column++) {
            p.trial.has[column] = __builtin_popcount(column) == 1 || column == first;
            if (column != first && __builtin_popcount(column) >= letters) open[count++] = column;
        }
        products counts;
        count_products(&p.trial, &counts);
        if (!holds(&p, &counts, open, count, size - bits - 1)) return false;
    }
    return true;
}

static void print_entry(const fraction *f, int size) {
    printf("    [%d] = { \"", size);
    for (int column = 0; column < runs; column += 4) {
        const bool *has = f->has + column;
        printf("%x", has[0] + 2 * has[1] + 4 * has[2] + 8 * has[3]);
    }
    printf("\", \"%s\" },\n", is_proven(f, size) ? "proven" : "best found");
}

int main(int argc, char **argv) {
    const long last = argc > 1 ? strtol(argv[1], NULL, 10) : MOST_BITS;
    if (last < 2 || last > MOST_BITS) return fputs("give a number from 2 to 7\n", stderr), 2;
    static fraction best[MOST_RUNS] = {[1] = {.has = {false, true}}};
    puts("---Minimum-aberration fractions by runs and factors. scripts/search_fractions.c writes "
         "this file.\n---Bit b of hexadecimal digit d, both from 0, says whether the fraction has "
         "column 4 d + b in Yates's order.\nreturn {");
    for (bits = 2; bits <= last; bits++) {
        runs = 1 << bits;
        search(best);
        printf("  [%d] = {\n", runs);
        for (int size = bits; size < runs; size++) {
            best[size] = *beams[size].members[0];
            if (size > bits) print_entry(&best[size], size);
            while (beams[size].count > 0) {
                free(beams[size].members[--beams[size].count]);
            }
        }
        puts("  },");
    }
    puts("}");
    return 0;
}
