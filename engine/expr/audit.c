#include "expr/audit.h"
#include "expr/arithmetic.h"
#include "expr/enclosure.h"

/* A model's value is a sum of terms that may be this much larger, and rounds like them. */
static const double MODEL_TERMS = 1e4;

static apo_account given(double value, bool is_free) {
    return (apo_account){.value = value,
                         .meaning = is_free ? (apo_meaning){0.0, DBL_EPSILON * fabs(value)}
                                            : apo_meaning_of(value),
                         .size = isfinite(value) ? fabs(value) : 0.0,
                         .is_free = is_free,
                         .fate = isnan(value) ? APO_UNDEFINED : APO_DEFINED};
}

apo_status apo_audit_init(apo_audit *audit, apo_arena *arena, apo_evaluator *evaluator) {
    const apo_program *program = evaluator->program;
    *audit = (apo_audit){
        .evaluator = evaluator,
        .accounts = apo_take(arena, program->node_count * APO_MAX_OUTPUTS, sizeof(apo_account))};
    APO_TRY(apo_arena_status(arena));
    for (size_t i = program->dim; i < program->node_count; i++) {
        if (!program->nodes[i].operation)
            audit->accounts[apo_term_of(i, 0)] = given(program->nodes[i].constant, false);
    }
    return APO_OK;
}

static double exact(const apo_account *account) {
    return account->value + account->meaning.correction;
}

static bool means_zero(const apo_account *account) {
    return account->value == 0.0 ||
           (!account->is_free && fabs(exact(account)) <= account->meaning.doubt);
}

/* a + b less its rounded value y, exactly (Knuth's two-sum). */
static double lost_in_sum(double a, double b, double y) {
    const double part = y - a;
    return (a - (y - part)) + (b - part);
}

static apo_meaning by_long_double(long double closer, double y) {
    return (apo_meaning){(double)(closer - y), (double)(4 * LDBL_EPSILON * fabs(y))};
}

/* What one step lost in giving y for a and b. Any other operation is taken at its word. */
static apo_meaning rounding_of(const apo_operation *operation, double a, double b, double y,
                               bool is_free) {
    if (operation == &apo_op_add) return (apo_meaning){lost_in_sum(a, b, y), 0.0};
    if (operation == &apo_op_subtract) return (apo_meaning){lost_in_sum(a, -b, y), 0.0};
    if (operation == &apo_op_multiply || operation == &apo_op_square)
        return (apo_meaning){fma(a, b, -y), 0.0};
    if (operation == &apo_op_divide) return (apo_meaning){fma(-y, b, a) / b, 0.0};
    if (is_free) return (apo_meaning){0.0, DBL_EPSILON * fabs(y)}; /* the rest are slow */
    if (operation == &apo_op_sqrt) return by_long_double(sqrtl(a), y);
    if (operation == &apo_op_power) return by_long_double(powl(a, b), y);
    if (operation == &apo_op_exp) return by_long_double(expl(a), y);
    if (operation == &apo_op_log) return by_long_double(logl(a), y);
    if (operation == &apo_op_sin) return by_long_double(sinl(a), y);
    if (operation == &apo_op_cos) return by_long_double(cosl(a), y);
    if (operation == &apo_op_tanh) return by_long_double(tanhl(a), y);
    return (apo_meaning){0};
}

/* For a step whose inputs are defined. An infinity that the formula itself supplied, as in a limit
 * of math.huge, may pass through it, and an opaque function may have been given one. */
static apo_fate fate_of(const apo_operation *operation, const apo_account *a, const apo_account *b,
                        double y) {
    const bool has_pole = operation == &apo_op_divide || operation == &apo_op_log;
    if (isnan(y) || (has_pole && means_zero(b))) return APO_UNDEFINED;
    if (isfinite(y) || isinf(a->value) || isinf(b->value) || !operation->slopes) return APO_DEFINED;
    return a->value == 0.0 || b->value == 0.0 ? APO_UNDEFINED : APO_OVERFLOWED;
}

/* min, max and abs choose between two numbers, and exact arithmetic may choose the other. */
static apo_account chosen(double sign, apo_account a, apo_account b, double y) {
    const double lead = (a.value - b.value) + (a.meaning.correction - b.meaning.correction);
    apo_account account = sign * lead >= 0.0 ? a : b;
    if (isfinite(y)) account.meaning.correction += account.value - y;
    account.value = y;
    return account;
}

static apo_account negated(apo_account account) {
    account.value = -account.value;
    account.meaning.correction = -account.meaning.correction;
    return account;
}

/* An infinite slope, as that of a root at 0, says nothing of how far an error reaches. */
static void carry(apo_account *account, double slope, const apo_account *input) {
    account->is_free |= input->is_free && slope != 0.0;
    if (!isfinite(slope * input->size)) return;
    const double carried = slope * input->meaning.correction;
    account->size += fabs(slope) * input->size;
    account->meaning.correction += carried;
    account->meaning.doubt +=
        fabs(slope) * input->meaning.doubt + 4.0 * DBL_EPSILON * fabs(carried);
}

static apo_account account_for(const apo_audit *audit, size_t index, size_t output) {
    const apo_evaluator *evaluator = audit->evaluator;
    const apo_node *node = &evaluator->program->nodes[index];
    const apo_operation *operation = node->operation;
    const apo_term *inputs = evaluator->program->arguments + node->first_argument;
    /* A square that was written as a power keeps its 2 as an input that it never reads. */
    const size_t arity = operation->arity > 0 ? operation->arity : node->arity;
    const apo_account *a = &audit->accounts[inputs[0]], *b = &audit->accounts[inputs[arity - 1]];
    const double y = evaluator->blocks[apo_term_of(index, output)][0];
    if (operation == &apo_op_select) { /* the other branches are no part of this point's formula */
        const size_t branch = apo_selected(a->value, arity);
        return branch > 0 ? audit->accounts[inputs[branch]] : given(NAN, false);
    }
    apo_account account = {.value = y};
    for (size_t k = 0; k < arity; k++) {
        const apo_fate fate = audit->accounts[inputs[k]].fate;
        if (fate > account.fate) account.fate = fate;
    }
    if (account.fate == APO_DEFINED) account.fate = fate_of(operation, a, b, y);
    if (account.fate != APO_DEFINED || isinf(y)) return account;
    if (operation == &apo_op_abs) return chosen(1.0, *a, negated(*a), y);
    if (operation == &apo_op_max) return chosen(1.0, *a, *b, y);
    if (operation == &apo_op_min) return chosen(-1.0, *a, *b, y);

    account.size = fabs(y);
    const bool is_model = account.is_free = !operation->enclosure || operation->enclosure->model;
    if (!operation->slopes || (is_model && !audit->sizes_models)) return account;
    if (isfinite(a->value) && isfinite(b->value))
        account.meaning = rounding_of(operation, a->value, b->value, y, a->is_free || b->is_free);
    account.meaning.doubt += 4.0 * DBL_EPSILON * fabs(account.meaning.correction);
    double adjoints[APO_MAX_OUTPUTS] = {0};
    adjoints[output] = 1.0;
    operation->slopes(&evaluator->calls[index], adjoints, evaluator->slopes);
    for (size_t k = 0; k < arity; k++) {
        carry(&account, evaluator->slopes[k], &audit->accounts[inputs[k]]);
    }
    if (is_model) account.size *= MODEL_TERMS;
    return account;
}

apo_status apo_audit_point(apo_audit *audit, const double *point, const apo_interval *open) {
    const apo_program *program = audit->evaluator->program;
    APO_TRY(apo_evaluate_block(audit->evaluator, point, 1));
    for (size_t j = 0; j < program->dim; j++) {
        if (!program->used[apo_term_of(j, 0)]) continue;
        audit->accounts[apo_term_of(j, 0)] =
            given(point[j], open && open[j].lo < point[j] && point[j] < open[j].hi);
    }
    for (size_t i = program->dim; i < program->node_count; i++) {
        for (size_t output = 0; program->nodes[i].operation && output < APO_MAX_OUTPUTS; output++) {
            if (program->used[apo_term_of(i, output)])
                audit->accounts[apo_term_of(i, output)] = account_for(audit, i, output);
        }
    }
    return APO_OK;
}

double apo_inequality_miss(const apo_account *account, bool as_evaluated) {
    if (account->fate != APO_DEFINED) return INFINITY;
    const double miss = apo_max(0.0, exact(account) - account->meaning.doubt);
    return account->is_free || as_evaluated ? apo_max(miss, account->value) : miss;
}

double apo_equality_miss(const apo_account *account, double share, bool is_strict) {
    if (account->fate != APO_DEFINED) return INFINITY;
    const double rounding = DBL_EPSILON * account->size;
    if (account->is_free) {
        const double slack = apo_min(share * account->size, APO_GREATEST_MISS);
        return apo_max(0.0,
                       fabs(account->value) - apo_max(slack, is_strict ? 0.0 : 0.5 * rounding));
    }
    const double slack = apo_min(2.0 * rounding, APO_GREATEST_MISS);
    return apo_max(0.0, fabs(exact(account)) - apo_max(slack, account->meaning.doubt));
}
