#include "design/exchange.h"
#include "base/random.h"
#include "design/merit.h"
#include <math.h>
#include <string.h>

enum {
    TRIES_WHILE_HOT = 6,
    PLOT_TRIES_WHILE_COLD = 32,
    SWEEPS_BETWEEN_RESETS = 16,
    MOST_CLIMBS = 50,
    STARTS_AT_ONCE = 16,
    MOST_TABULATED = 1 << 22
};

/* Temperatures, in units of sqrt(coefficients) / runs, which fitted trials of many sizes. */
static const double HOTTEST_FOR_DETERMINANT = 0.3, HOTTEST_FOR_TRACE = 0.7, COLDEST = 0.06;
/* Designs whose efficiencies differ by less than this share count as equally good. */
static const double ALIKE = 1e-4;
static const double LEAST_GAIN = 1e-8, OPERATIONS_FOR_A_CLIMB = 3e7;

typedef struct {
    size_t first, count;
} span;

/* What follows from a choice. Each column that reads it is the product of two: `own` has the parts
 * that read its inputs, and `rest` those that stay as they are while its options are tried. */
typedef struct {
    size_t *columns;
    apo_basis own, rest;
    double *table; /* a row of `own` for each option; NULL if large, or if other inputs count */
    span *classes; /* by option */
    size_t tries_while_cold;
} reach;

/* One thread's design, and the best that it has finished. */
typedef struct {
    const apo_exchange_task *task;
    const reach *reaches;
    apo_merit merit;
    apo_random random;
    apo_change change;
    double *points, *rows, *new_rows, *own, *rest, *shifts;
    size_t *picks, *new_picks, *best_picks, best_start;
    double best;
} searcher;

static double *point_of(const searcher *s, size_t run) {
    return s->points + run * s->task->points.dim;
}

static double *row_of(const searcher *s, size_t run) {
    return s->rows + run * s->merit.stride;
}

static size_t *pick_of(const searcher *s, size_t run, size_t g) {
    return s->picks + (run - s->task->fixed) * s->task->choice_count + g;
}

static size_t plot_end(const apo_exchange_task *task, size_t run) {
    size_t end = run + 1;
    while (task->plots.count > 0 && end < task->points.count &&
           task->plots.of[end] == task->plots.of[run]) {
        end++;
    }
    return end;
}

/* Metropolis's rule for a move that multiplies the merit's exponential by ratio^power. Most moves
 * are far too bad, which log x <= x - 1 shows without a logarithm. */
static bool accepts(searcher *s, double ratio, double power, double temperature) {
    if (temperature == 0.0) return power * (ratio - 1.0) > LEAST_GAIN;
    if (ratio >= 1.0) return true;
    const double chance = apo_random_uniform(&s->random);
    return chance * power * (1.0 - ratio) < temperature * (1.0 - chance) &&
           power * log(ratio) > temperature * log(chance);
}

static void find_rest(searcher *s, size_t run, size_t g) {
    const apo_basis *rest = &s->reaches[g].rest;
    const double *point = point_of(s, run);
    for (size_t k = 0; k < rest->columns; k++) {
        s->rest[k] = apo_basis_value(rest, k, point);
    }
}

/* May leave the option in the run's point. */
static const double *own_of(searcher *s, size_t run, size_t g, size_t option) {
    const reach *r = &s->reaches[g];
    if (r->table) return r->table + option * r->own.columns;
    apo_choose(&s->task->choices[g], option, point_of(s, run));
    apo_basis_row(&r->own, point_of(s, run), s->own);
    return s->own;
}

/* These two follow find_rest. */
static void row_with(searcher *s, size_t run, size_t g, size_t option, double *row) {
    const reach *r = &s->reaches[g];
    const double *own = own_of(s, run, g, option);
    if (row != row_of(s, run)) memcpy(row, row_of(s, run), s->merit.stride * sizeof *row);
    for (size_t k = 0; k < r->own.columns; k++) {
        row[r->columns[k]] = own[k] * s->rest[k];
    }
}

static const apo_change *change_to(searcher *s, size_t run, size_t g, size_t option) {
    const reach *r = &s->reaches[g];
    const double *own = own_of(s, run, g, option), *row = row_of(s, run);
    for (size_t k = 0; k < r->own.columns; k++) {
        s->shifts[k] = own[k] * s->rest[k] - row[r->columns[k]];
    }
    s->change = (apo_change){s->shifts, r->columns, r->own.columns};
    return &s->change;
}

/* Good designs use few of many options, and each several times: so every other try is of one that
 * another run has. */
static size_t draw_option(searcher *s, size_t g, span class, size_t attempt) {
    if (attempt % 2 == 1) {
        const size_t free_runs = s->task->points.count - s->task->fixed;
        const size_t used =
            *pick_of(s, s->task->fixed + apo_random_below(&s->random, free_runs), g);
        if (s->reaches[g].classes[used].first == class.first) return used;
    }
    return class.first + apo_random_below(&s->random, class.count);
}

/* The run must be in focus, and stays so. */
static bool move_run(searcher *s, size_t run, size_t g, double temperature) {
    size_t *pick = pick_of(s, run, g), best = *pick;
    const span class = s->reaches[g].classes[*pick];
    if (class.count == 1) return false;
    const size_t most = temperature > 0.0 ? TRIES_WHILE_HOT : s->reaches[g].tries_while_cold;
    double greatest = 0.0;
    find_rest(s, run, g);
    for (size_t k = 0; k < apo_least(class.count, most); k++) {
        const size_t option = class.count <= most ? class.first + k : draw_option(s, g, class, k);
        if (option == *pick || option == best) continue;
        const double ratio = apo_merit_ratio(&s->merit, change_to(s, run, g, option));
        if (ratio > greatest) greatest = ratio, best = option;
    }
    const bool moves = best != *pick && accepts(s, greatest, s->merit.power, temperature);
    if (moves) {
        apo_merit_change(&s->merit, change_to(s, run, g, best));
        row_with(s, run, g, *pick = best, row_of(s, run));
    }
    if (moves || !s->reaches[g].table) apo_choose(&s->task->choices[g], *pick, point_of(s, run));
    return moves;
}

/* Each run keeps its place within the class, which on a grid keeps its other settings. */
static bool move_plot(searcher *s, span plot, size_t g, span class, double temperature) {
    const size_t stride = s->merit.stride;
    const span old = s->reaches[g].classes[*pick_of(s, plot.first, g)];
    if (class.first == old.first) return false;
    const double before = apo_merit_value(&s->merit);
    bool is_taken = true;
    apo_merit_save(&s->merit);
    for (size_t k = 0; k < plot.count; k++) {
        s->new_picks[k] = class.first + (*pick_of(s, plot.first + k, g) - old.first) % class.count;
        find_rest(s, plot.first + k, g);
        row_with(s, plot.first + k, g, s->new_picks[k], s->new_rows + k * stride);
        is_taken = is_taken && apo_merit_update(&s->merit, s->new_rows + k * stride, 1.0);
    }
    for (size_t k = 0; k < plot.count; k++) {
        is_taken = is_taken && apo_merit_update(&s->merit, row_of(s, plot.first + k), -1.0);
    }
    is_taken = is_taken && accepts(s, exp(apo_merit_value(&s->merit) - before), 1.0, temperature);
    if (!is_taken) apo_merit_restore(&s->merit);
    if (is_taken) memcpy(row_of(s, plot.first), s->new_rows, plot.count * stride * sizeof(double));
    for (size_t k = 0; k < plot.count; k++) {
        size_t *pick = pick_of(s, plot.first + k, g);
        if (is_taken) *pick = s->new_picks[k];
        apo_choose(&s->task->choices[g], *pick, point_of(s, plot.first + k));
    }
    return is_taken;
}

static bool move_plots(searcher *s, size_t g, double temperature) {
    const size_t options = s->task->choices[g].options.count;
    const size_t most = temperature > 0.0 ? 1 : PLOT_TRIES_WHILE_COLD;
    bool moved = false;
    for (size_t run = s->task->fixed; run < s->task->points.count; run = plot_end(s->task, run)) {
        const span plot = {run, plot_end(s->task, run) - run};
        for (size_t k = 0; k < apo_least(options, most); k++) {
            const size_t option = options <= most ? k : apo_random_below(&s->random, options);
            moved |= move_plot(s, plot, g, s->reaches[g].classes[option], temperature);
        }
    }
    return moved;
}

static apo_status sweep(searcher *s, apo_context *context, double temperature, bool *moved) {
    const apo_exchange_task *task = s->task;
    *moved = false;
    for (size_t run = task->fixed; run < task->points.count; run++) {
        APO_TRY(apo_check_cancelled(context));
        apo_merit_focus(&s->merit, row_of(s, run));
        for (size_t g = 0; g < task->choice_count; g++) {
            *moved |= move_run(s, run, g, temperature);
        }
    }
    for (size_t g = 0; g < task->choice_count; g++) {
        if (task->choices[g].is_hard) *moved |= move_plots(s, g, temperature);
    }
    return APO_OK;
}

static void begin(searcher *s) {
    const apo_exchange_task *task = s->task;
    for (size_t run = 0; run < task->points.count; run++) {
        const bool follows = run > task->fixed && plot_end(task, run - 1) > run;
        for (size_t g = 0; run >= task->fixed && g < task->choice_count; g++) {
            size_t *pick = pick_of(s, run, g);
            span allowed = {0, task->choices[g].options.count};
            if (follows && task->choices[g].is_hard)
                allowed = s->reaches[g].classes[*pick_of(s, run - 1, g)];
            *pick = task->start ? task->start[pick - s->picks]
                                : allowed.first + apo_random_below(&s->random, allowed.count);
            apo_choose(&task->choices[g], *pick, point_of(s, run));
        }
        apo_basis_row(task->basis, point_of(s, run), row_of(s, run));
        if (task->plots.count > 0) row_of(s, run)[s->merit.columns + task->plots.of[run]] = 1.0;
    }
}

static size_t pick_count(const apo_exchange_task *task) {
    return (task->points.count - task->fixed) * task->choice_count;
}

/* Ties go to the earlier start, so that the result does not depend on the threads. */
static bool beats(double merit, size_t start, const searcher *other) {
    return merit > other->best || (merit == other->best && start < other->best_start);
}

typedef struct {
    apo_context *context;
    searcher *searchers;
    size_t first; /* of the starts now being made */
    double merits[STARTS_AT_ONCE];
} job;

static apo_status search_once(void *data, size_t index, size_t worker) {
    job *shared = data;
    const size_t start = shared->first + index;
    searcher *s = &shared->searchers[worker];
    const apo_exchange_task *task = s->task;
    const size_t runs = task->points.count, hot = task->start ? 0 : task->sweeps;
    const double unit = sqrt((double)s->merit.columns) / (double)runs;
    const double hottest = task->weights ? HOTTEST_FOR_TRACE : HOTTEST_FOR_DETERMINANT;
    s->random = apo_stream(task->key, start);
    begin(s);
    bool moved = true;
    for (size_t k = 0; k < hot || (moved && k < hot + MOST_CLIMBS); k++) {
        if (k % SWEEPS_BETWEEN_RESETS == 0 || k < 3 || k >= hot || s->merit.is_singular)
            apo_merit_reset(&s->merit, s->rows, runs);
        const double cooled = k < hot ? pow(COLDEST / hottest, (double)k / (double)hot) : 0.0;
        APO_TRY(sweep(s, shared->context, unit * hottest * cooled, &moved));
        moved |= k < hot;
    }
    apo_merit_reset(&s->merit, s->rows, runs);
    const double merit =
        s->merit.is_singular ? -INFINITY : fmax(apo_merit_value(&s->merit), -INFINITY);
    shared->merits[index] = merit;
    if (beats(merit, start, s)) {
        s->best = merit, s->best_start = start;
        memcpy(s->best_picks, s->picks, pick_count(task) * sizeof *s->picks);
    }
    return APO_OK;
}

static bool is_among(const apo_choice *choice, size_t input) {
    for (size_t k = 0; k < choice->options.dim; k++) {
        if (choice->inputs[k] == input) return true;
    }
    return false;
}

static apo_status split_columns(reach *r, apo_arena *arena, const apo_basis *basis,
                                const apo_choice *choice) {
    size_t *first[2], used[2] = {0, 0}, count = 0; /* the rest's, then its own */
    apo_part *parts[2];
    for (size_t k = 0; k < 2; k++) {
        first[k] = apo_take(arena, basis->columns + 1, sizeof(size_t));
        parts[k] = apo_take(arena, basis->first[basis->columns] + 1, sizeof(apo_part));
    }
    r->columns = apo_take(arena, basis->columns, sizeof *r->columns);
    double *point = apo_take_doubles(arena, basis->dim);
    APO_TRY(apo_arena_status(arena));
    bool stands_alone = true;
    for (size_t c = 0; c < basis->columns; c++) {
        for (size_t k = basis->first[c]; k < basis->first[c + 1]; k++) {
            const apo_part part = basis->parts[k];
            const bool has_input = is_among(choice, part.input);
            const bool has_minus =
                part.minus < basis->dim ? is_among(choice, part.minus) : has_input;
            stands_alone = stands_alone && has_input == has_minus;
            parts[has_input || has_minus][used[has_input || has_minus]++] = part;
        }
        if (used[1] > first[1][count]) {
            r->columns[count++] = c;
            first[0][count] = used[0], first[1][count] = used[1];
        }
        used[0] = first[0][count];
    }
    r->rest = (apo_basis){basis->dim, count, first[0], parts[0]};
    r->own = (apo_basis){basis->dim, count, first[1], parts[1]};
    if (!stands_alone || choice->options.count * count > MOST_TABULATED) return APO_OK;
    r->table = apo_take_doubles(arena, choice->options.count * count + 1);
    APO_TRY(apo_arena_status(arena));
    for (size_t option = 0; option < choice->options.count; option++) {
        apo_choose(choice, option, point);
        apo_basis_row(&r->own, point, r->table + option * count);
    }
    return APO_OK;
}

static apo_status find_reach(reach *r, apo_arena *arena, const apo_exchange_task *task, size_t g) {
    const apo_choice *choice = &task->choices[g];
    const size_t options = choice->options.count;
    r->classes = apo_take(arena, options, sizeof *r->classes);
    APO_TRY(split_columns(r, arena, task->basis, choice));
    for (size_t first = 0, end = 1; first < options; first = end++) {
        while (end < options &&
               (!choice->classes || choice->classes[end] == choice->classes[first])) {
            end++;
        }
        for (size_t option = first; option < end; option++) {
            r->classes[option] = (span){first, end - first};
        }
    }
    const double each = (double)task->points.count * pow((double)r->own.columns + 10.0, 2.0);
    r->tries_while_cold = 64 + (size_t)(OPERATIONS_FOR_A_CLIMB / each);
    return APO_OK;
}

static apo_status searcher_init(searcher *s, apo_arena *arena, const apo_exchange_task *task,
                                const reach *reaches) {
    const size_t runs = task->points.count;
    *s = (searcher){.task = task, .reaches = reaches, .best = -INFINITY, .best_start = SIZE_MAX};
    APO_TRY(apo_merit_init(&s->merit, arena, task->basis->columns, task->plots, task->weights));
    s->own = apo_take_doubles(arena, s->merit.stride);
    s->rest = apo_take_doubles(arena, s->merit.stride);
    s->shifts = apo_take_doubles(arena, s->merit.stride);
    s->points = apo_take_copy(arena, task->points.values, runs * task->points.dim, sizeof(double));
    s->rows = apo_take_doubles(arena, runs * s->merit.stride);
    s->new_rows = apo_take_doubles(arena, (task->plots.count > 0 ? runs : 1) * s->merit.stride);
    s->new_picks = apo_take(arena, runs, sizeof(size_t));
    s->picks = apo_take(arena, pick_count(task), sizeof(size_t));
    s->best_picks = apo_take(arena, pick_count(task), sizeof(size_t));
    return apo_arena_status(arena);
}

/* Starts come in rounds of a fixed size, so that the last does not depend on the threads. */
static apo_status search(job *shared, size_t workers, const apo_exchange_task *task) {
    const double slack = ALIKE * (double)task->basis->columns;
    double best = -INFINITY;
    size_t hits = 0;
    for (; shared->first < task->starts && hits < task->enough; shared->first += STARTS_AT_ONCE) {
        const size_t count = apo_least(task->starts - shared->first, STARTS_AT_ONCE);
        APO_TRY(
            apo_parallel(shared->context, apo_least(workers, count), count, search_once, shared));
        for (size_t k = 0; k < count; k++) {
            if (shared->merits[k] > best + slack) best = shared->merits[k], hits = 0;
            hits += shared->merits[k] > best - slack;
        }
    }
    return APO_OK;
}

static apo_status exchange(apo_arena *arena, const apo_exchange_task *task, size_t *picks,
                           double *merit) {
    const double size = (double)task->basis->columns;
    const double flops = (double)task->sweeps * (double)task->points.count * (size * size + 1e3);
    const size_t workers =
        apo_workers(arena->context, apo_least(task->starts, STARTS_AT_ONCE), flops);
    reach *reaches = apo_take(arena, task->choice_count, sizeof *reaches);
    job shared = {.context = arena->context,
                  .searchers = apo_take(arena, workers, sizeof(searcher))};
    APO_TRY(apo_arena_status(arena));
    for (size_t g = 0; g < task->choice_count; g++) {
        APO_TRY(find_reach(&reaches[g], arena, task, g));
    }
    for (size_t w = 0; w < workers; w++) {
        APO_TRY(searcher_init(&shared.searchers[w], arena, task, reaches));
    }
    APO_TRY(search(&shared, workers, task));
    const searcher *winner = shared.searchers;
    for (const searcher *s = winner + 1; s < shared.searchers + workers; s++) {
        if (beats(s->best, s->best_start, winner)) winner = s;
    }
    memcpy(picks, winner->best_picks, pick_count(task) * sizeof *picks);
    *merit = winner->best;
    return APO_OK;
}

apo_status apo_exchange(apo_context *context, const apo_exchange_task *task, size_t *picks,
                        double *merit) {
    apo_arena arena = apo_arena_in(context);
    const apo_status status = exchange(&arena, task, picks, merit);
    apo_arena_free(&arena);
    return status;
}
