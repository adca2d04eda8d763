#include "jobs/memo.h"

#include "columns/equality.h"
#include "jobs/sizes.h"

#define BUDGET (256 * MIB) /* beside one answer for each thread */
#define LONG_WAIT (2000 * MILLISECOND)

typedef struct Memo {
    Owner owner;
    Column *inputs, result;
    int64_t input_count, bytes, asked;
    uint64_t served; /* a bit for each use that has had it */
    bool done;
} Memo;

static void destroy_memo(Owner *owner) {
    Memo *memo = (Memo *)owner;
    for (int64_t i = 0; i < memo->input_count; i++) free_column(&memo->inputs[i]);
    free_column(&memo->result), free(memo->inputs), free(memo);
}

/* With `glance`, only the first and last rows are compared. */
static bool same_inputs(const Job *job, const Column *a, const Column *b, bool glance) {
    EACH_INPUT(node, index, job->layout) {
        const Column *x = &a[index], *y = &b[index];
        if (x->rows != y->rows || x->chunks.count != y->chunks.count) return false;
        for (int64_t i = 0; i < (glance ? 1 : x->chunks.count); i++) {
            Segment r = whole(&x->chunks.items[i]->array), s = whole(&y->chunks.items[i]->array);
            if (glance && r.rows == s.rows && r.rows > 2) {
                int64_t last = r.rows - 1;
                if (!same_rows(node, (Segment){r.array, r.start + last, 1},
                               (Segment){s.array, s.start + last, 1}))
                    return false;
                r.rows = s.rows = 1;
            }
            if (!same_rows(node, r, s)) return false;
        }
    }
    return true;
}

/* With `job->remembering` held */
static Memo *take_out(Job *job, int64_t index) {
    Memo **memos = job->memos.items, *memo = memos[index];
    memmove(memos + index, memos + index + 1, (--job->memos.count - index) * sizeof *memos);
    return memo;
}

/* The waiting thread may be one that Python, by way of Polars' pool, is itself waiting for. */
static bool wait_for_answer(Job *job, Memo *memo) {
    for (int64_t start = now(); !GET(memo->done); nap(MIN((now() - start) / 32, MILLISECOND)))
        if (GET(job->in_python) && now() - start > LONG_WAIT) return false;
    return true;
}

/* Another use's answer if there is one. Otherwise `claim` is to be given to `remember`. */
bool recall(Job *job, int64_t use, const Column *inputs, Column *result, Memo **claim) {
    uint64_t bit = (uint64_t)1 << use % 64;
    int64_t uses = GET(job->state->uses), copies = MAX(GET(job->state->copies), 1);
    Memo *found = NULL, *spent = NULL;
    if (uses * copies <= 1) return false;
    lock(&job->remembering);
    for (int64_t i = 0; !found && i < job->memos.count; i++) {
        Memo *memo = job->memos.items[i];
        if (copies == 1 && memo->served & bit) continue;
        if (!same_inputs(job, inputs, memo->inputs, true)) continue;
        found = (Memo *)hold(memo), memo->served |= bit;
        if (++memo->asked >= uses * copies) spent = take_out(job, i);
    }
    if (!found) {
        int64_t count = job->layout->input_count;
        *claim = NEW(Memo, 1);
        **claim = (Memo){{2, destroy_memo}, NEW(Column, count), {{0}, 0}, count, 0, 1, bit, false};
        for (int64_t i = 0; i < count; i++) (*claim)->inputs[i] = share_column(&inputs[i]);
        PUSH(job->memos, *claim);
    }
    unlock(&job->remembering);
    bool hit =
        found && same_inputs(job, inputs, found->inputs, false) && wait_for_answer(job, found);
    if (hit) *result = share_column(&found->result);
    drop(found), drop(spent);
    return hit;
}

/* The copies of one use ask at once, if there are any. Other uses may come much later. */
void remember(Job *job, Memo *memo, const Column *result) {
    int64_t bytes = BUDGET, total = 0, done = 0;
    if (GET(job->state->uses) > 1) {
        bytes = KIB + column_bytes(result, job->layout->output);
        EACH_INPUT(node, index, job->layout) bytes += column_bytes(&memo->inputs[index], node);
    }
    Owners forgotten = {0};
    memo->result = share_column(result);
    lock(&job->remembering);
    memo->bytes = MAX(bytes, BUDGET / 1024), SET(memo->done, true); /* so searches stay short */
    EACH(each, job->memos) total += (*each)->bytes, done += (*each)->done;
    for (int64_t i = 0; total > BUDGET && done > job->host->hardware.threads;) {
        Memo *old = job->memos.items[i];
        if (old == memo || !old->done) {
            i++;
            continue;
        }
        total -= old->bytes, done--;
        PUSH(forgotten, &take_out(job, i)->owner);
    }
    unlock(&job->remembering);
    drop_all(&forgotten), drop(memo);
}
