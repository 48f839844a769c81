/* The statements whose course depends on what is stored: loops and alternatives. */
#include "arch/matcher.h"

/* Past this many absent tensors, a loop ends at its first empty turn beyond every stored number; and one
 * within another ends if its first few turns are all empty. */
#define ABSENCES_LISTED 20000
#define BARREN_TURNS 16

/* How far a trial looks along a loop for a sign of its alternative, when only some weights are in sight. */
#define PROBED_TURNS 1024

static uint64_t highest_number_in(const weight_table *weights) {
    uint64_t highest = 1;
    EACH (const weight, w, *weights) {
        uint64_t number = 0;
        for (const char *c = w->name.data; c < w->name.data + w->name.size; c++) {
            number = is_digit(*c) ? MIN_OF(10 * number + (uint64_t)(*c - '0'), UINT32_MAX) : 0;
            highest = MAX_OF(highest, number);
        }
    }
    return highest;
}

/* Whether a loop should go on after a turn that found nothing stored. */
static bool looks_further(matcher *m, int64_t turn, bool expected_any, bool found_any) {
    if (m->verifying || (m->model->weights.count == 0 && (m->in.loops > 1 || m->in.probing)))
        return false;
    if (m->in.probing)
        return turn < PROBED_TURNS && (!expected_any || (!m->complete && m->in.loops == 1));
    if (!expected_any || m->model->weights.count == 0 || m->tally.absent <= ABSENCES_LISTED)
        return true;
    if (!m->complete && m->in.loops == 1) /* the layers out of sight still have caches */
        return true;
    if (m->highest_number == 0)
        m->highest_number = highest_number_in(&m->model->weights);
    bool ends = (uint64_t)turn > m->highest_number ||
                (m->complete && m->in.loops > 1 && !found_any && turn >= BARREN_TURNS);
    m->out->abridged |= ends;
    return !ends;
}

/* A loop whose end is unknown goes on for as long as something is stored, which doesn't tell how many
 * caches a loader would make. */
void run_for(matcher *m, const statement *s) {
    int64_t first, end;
    bool bounded = evaluate_range(m, &s->range, &first, &end), optional = m->in.optional;
    size_t outer = m->bindings.count, earlier_caches = m->out->caches.count;
    m->out->doubts += !bounded && !m->in.probing;
    m->in.optional |= !bounded;
    m->in.loops++;
    uint64_t found_at_start = m->tally.found;
    int64_t i = first;
    for (; i < (bounded ? end : INT64_MAX) && !m->out->stopped; i++) {
        if (m->options->sampled && bounded && m->in.loops > 1 && i > first)
            i = end - 1;
        tally before = m->tally;
        bind_name(m, s->range.name, value_of(datum_of_integer(i)));
        run_statement(m, s->body);
        unbind_to(m, outer);
        bool expected_any = m->tally.absent > before.absent, found_any = m->tally.found > found_at_start;
        if (m->tally.found > before.found ? m->in.probing
                                          : !bounded || !looks_further(m, i, expected_any, found_any))
            break;
    }
    for (size_t c = earlier_caches; !bounded && c < m->out->caches.count; c++)
        m->out->caches.items[c].keys = UNKNOWN_COUNT;
    if (!bounded && !optional)
        require_size(m, evaluate(m, s->range.end), i > first && m->complete ? (uint64_t)i : UNKNOWN_COUNT);
    m->in.loops--;
    m->in.optional = optional;
}

static tally probe(matcher *m, statement *alternative) {
    tally outer = m->tally;
    bool probing = m->in.probing;
    size_t bindings = m->bindings.count;
    m->tally = (tally){0};
    m->in.probing = true;
    run_statement(m, alternative);
    unbind_to(m, bindings);
    tally result = m->tally;
    m->tally = outer;
    m->in.probing = probing;
    return result;
}

/* Stored names count first, then their shapes, then that nothing is lacking. */
static uint64_t merit(tally t) {
    return 4 * t.found + 2 * t.agreeing + (t.absent == 0);
}

void run_either(matcher *m, statement *s) {
    if (m->verifying) {
        run_children(m, s);
        return;
    }
    size_t chosen = 0;
    tally best = {0};
    for (size_t i = 0; i < s->children.count; i++) {
        tally t = probe(m, s->children.items[i]);
        if (i == 0 || merit(t) > merit(best) || (merit(t) == 0 && merit(best) == 0 && i == s->favorite))
            best = t, chosen = i;
    }
    if (m->in.probing) {
        m->tally = (tally){m->tally.found + best.found, m->tally.agreeing + best.agreeing,
                           m->tally.absent + best.absent};
        return;
    }
    m->guessed |= merit(best) == 0;
    m->guessed_wrongly |= m->guessed && best.found > 0 && chosen != s->favorite;
    if (best.found > 0)
        s->favorite = chosen;
    run_statement(m, s->children.items[chosen]);
}
