#include "design/exchange.h"
#include "base/random.h"
#include "design/merit.h"
#include <math.h>
#include <string.h>

enum {
    TRIES_WHILE_HOT = 6,
    PLOT_TRIES_WHILE_COLD = 32,
    SWEEPS_BETWEEN_RESETS = 16,
    MOST_CLIMBS = 50
};

/* Temperatures, in units of sqrt(coefficients) / runs, which fitted trials of many sizes. */
static const double HOTTEST_FOR_DETERMINANT = 0.3, HOTTEST_FOR_TRACE = 0.7, COLDEST = 0.06;
static const double LEAST_GAIN = 1e-8, OPERATIONS_FOR_A_CLIMB = 3e7;

typedef struct {
    size_t first, count;
} span;

/* What follows from a choice. */
typedef struct {
    size_t *columns, column_count; /* those that read its inputs */
    span *classes;                 /* by option */
    size_t tries_while_cold;
} reach;

/* One thread's design, and the best that it has finished. */
typedef struct {
    const apo_exchange_task *task;
    const reach *reaches;
    apo_merit merit;
    apo_random random;
    apo_change change;
    double *points, *rows, *new_rows;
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

/* The least gain that a move must make: Metropolis's rule. */
static double threshold(searcher *s, double temperature) {
    return temperature > 0.0 ? temperature * log(apo_random_uniform(&s->random)) : LEAST_GAIN;
}

/* Puts the option into the run's point, and the row that this makes into `row`. */
static void row_with(searcher *s, size_t run, size_t g, size_t option, double *row) {
    apo_choose(&s->task->choices[g], option, point_of(s, run));
    memcpy(row, row_of(s, run), s->merit.stride * sizeof *row);
    for (size_t k = 0; k < s->reaches[g].column_count; k++) {
        const size_t c = s->reaches[g].columns[k];
        row[c] = apo_basis_value(s->task->basis, c, point_of(s, run));
    }
}

static double gain_of(searcher *s, size_t run, size_t g, size_t option) {
    apo_change *change = &s->change;
    const double *row = row_of(s, run);
    double *point = point_of(s, run);
    apo_choose(&s->task->choices[g], option, point);
    change->count = 0;
    for (size_t k = 0; k < s->reaches[g].column_count; k++) {
        const size_t c = s->reaches[g].columns[k];
        change->values[c] = apo_basis_value(s->task->basis, c, point) - row[c];
        change->places[change->count] = c;
        change->count += change->values[c] != 0.0;
    }
    const double gain = apo_merit_gain(&s->merit, change);
    for (size_t k = 0; k < change->count; k++) {
        change->values[change->places[k]] = 0.0;
    }
    return gain;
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
    double needed = threshold(s, temperature);
    for (size_t k = 0; k < apo_least(class.count, most); k++) {
        const size_t option = class.count <= most ? class.first + k : draw_option(s, g, class, k);
        const double gain = option == *pick ? -INFINITY : gain_of(s, run, g, option);
        if (gain > needed) needed = gain, best = option;
    }
    if (best == *pick) {
        apo_choose(&s->task->choices[g], best, point_of(s, run));
        return false;
    }
    row_with(s, run, g, *pick = best, s->new_rows);
    const bool is_sound = apo_merit_update(&s->merit, s->new_rows, 1.0) &&
                          apo_merit_update(&s->merit, row_of(s, run), -1.0);
    memcpy(row_of(s, run), s->new_rows, s->merit.stride * sizeof(double));
    if (!is_sound) apo_merit_reset(&s->merit, s->rows, s->task->points.count);
    apo_merit_focus(&s->merit, row_of(s, run));
    return true;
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
        row_with(s, plot.first + k, g, s->new_picks[k], s->new_rows + k * stride);
        is_taken = is_taken && apo_merit_update(&s->merit, s->new_rows + k * stride, 1.0);
    }
    for (size_t k = 0; k < plot.count; k++) {
        is_taken = is_taken && apo_merit_update(&s->merit, row_of(s, plot.first + k), -1.0);
    }
    is_taken = is_taken && apo_merit_value(&s->merit) - before > threshold(s, temperature);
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
} job;

static apo_status search_once(void *data, size_t start, size_t worker) {
    const job *shared = data;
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
    if (beats(merit, start, s)) {
        s->best = merit, s->best_start = start;
        memcpy(s->best_picks, s->picks, pick_count(task) * sizeof *s->picks);
    }
    return APO_OK;
}

static apo_status find_reach(reach *r, apo_arena *arena, const apo_exchange_task *task, size_t g) {
    const apo_choice *choice = &task->choices[g];
    const size_t options = choice->options.count;
    r->columns = apo_take(arena, task->basis->columns, sizeof *r->columns);
    r->classes = apo_take(arena, options, sizeof *r->classes);
    APO_TRY(apo_arena_status(arena));
    for (size_t c = 0; c < task->basis->columns; c++) {
        bool is_read = false;
        for (size_t k = 0; k < choice->options.dim; k++) {
            is_read = is_read || apo_basis_reads(task->basis, c, choice->inputs[k]);
        }
        if (is_read) r->columns[r->column_count++] = c;
    }
    for (size_t first = 0, end = 1; first < options; first = end++) {
        while (end < options &&
               (!choice->classes || choice->classes[end] == choice->classes[first])) {
            end++;
        }
        for (size_t option = first; option < end; option++) {
            r->classes[option] = (span){first, end - first};
        }
    }
    const double each = (double)task->points.count * pow((double)r->column_count + 10.0, 2.0);
    r->tries_while_cold = 64 + (size_t)(OPERATIONS_FOR_A_CLIMB / each);
    return APO_OK;
}

static apo_status searcher_init(searcher *s, apo_arena *arena, const apo_exchange_task *task,
                                const reach *reaches) {
    const size_t runs = task->points.count;
    *s = (searcher){.task = task, .reaches = reaches, .best = -INFINITY, .best_start = SIZE_MAX};
    APO_TRY(apo_merit_init(&s->merit, arena, task->basis->columns, task->plots, task->weights));
    s->change.values = apo_take_doubles(arena, s->merit.stride);
    s->change.places = apo_take(arena, s->merit.stride, sizeof(size_t));
    s->points = apo_take_copy(arena, task->points.values, runs * task->points.dim, sizeof(double));
    s->rows = apo_take_doubles(arena, runs * s->merit.stride);
    s->new_rows = apo_take_doubles(arena, (task->plots.count > 0 ? runs : 1) * s->merit.stride);
    s->new_picks = apo_take(arena, runs, sizeof(size_t));
    s->picks = apo_take(arena, pick_count(task), sizeof(size_t));
    s->best_picks = apo_take(arena, pick_count(task), sizeof(size_t));
    return apo_arena_status(arena);
}

static apo_status exchange(apo_arena *arena, const apo_exchange_task *task, size_t *picks,
                           double *merit) {
    const double size = (double)task->basis->columns;
    const double flops = (double)task->sweeps * (double)task->points.count * (size * size + 1e3);
    const size_t workers = apo_workers(arena->context, task->starts, flops);
    reach *reaches = apo_take(arena, task->choice_count, sizeof *reaches);
    job shared = {arena->context, apo_take(arena, workers, sizeof(searcher))};
    APO_TRY(apo_arena_status(arena));
    for (size_t g = 0; g < task->choice_count; g++) {
        APO_TRY(find_reach(&reaches[g], arena, task, g));
    }
    for (size_t w = 0; w < workers; w++) {
        APO_TRY(searcher_init(&shared.searchers[w], arena, task, reaches));
    }
    APO_TRY(apo_parallel(arena->context, workers, task->starts, search_once, &shared));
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
