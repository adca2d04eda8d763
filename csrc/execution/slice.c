#include "execution/slice.h"

#include "execution/collect.h"

#define TRIAL_ITERATIONS (1 << 20) /* after these, a row may be better on the host */
#define LARGE_SCRATCH (256 * MIB)  /* only one of a job's threads at a time may have more */
#define HOST_WORTHY_SCRATCH MIB    /* a row that needs more would keep a GPU's thread very long */

static bool has_stopped(const Attempt *attempt) {
    return has_failed(attempt->job) || attempt->status[OUTCOME_LOOP_LIMIT];
}

static int run_once(Attempt *attempt) {
    if (!attempt->gpu) return run_on_host(attempt), 0;
    return finish_on_gpu(attempt, start_on_gpu(attempt));
}

/* In as many launches as their scratch space takes. They add to the results that are there. */
static int run_rows(Attempt *attempt, SizedRows rows, Scratch scratch) {
    int error = 0;
    while (rows.count && !error && !has_stopped(attempt)) {
        int64_t taken = schedule_rows(attempt, rows, scratch, &error);
        if (!error) error = run_once(attempt);
        rows.items += taken, rows.count -= taken;
    }
    return error;
}

static int64_t scratch_limit(const Attempt *attempt) {
    JobState *state = attempt->job->state;
    if (!attempt->gpu) return state->scratch_limit;
    bool has_host = state->may_mix && !attempt->is_sorted;
    return has_host ? HOST_WORTHY_SCRATCH : attempt->gpu->hardware.launch_scratch;
}

static int run_with_more(Attempt *attempt, SizedRows rows, Scratch scratch) {
    Job *job = attempt->job;
    if (attempt->gpu || scratch.base <= LARGE_SCRATCH) return run_rows(attempt, rows, scratch);
    lock(&job->using_large_scratch);
    int error = run_rows(attempt, rows, scratch);
    drop(attempt->worker->host_scratch), attempt->worker->host_scratch = NULL;
    unlock(&job->using_large_scratch);
    return error;
}

/* Run the rows that lacked scratch space with more and more. Those past the limit keep their flag,
 * as do all if there is no more to be had. */
int retry_overflows(Attempt *attempt, Scratch had) {
    int64_t limit = scratch_limit(attempt);
    for (bool is_last = false; !is_last && !has_stopped(attempt);) {
        if (!count_flags(attempt, OUTCOME_NO_SCRATCH)) return 0;
        SizedRows rows = rows_by_size(attempt, OUTCOME_NO_SCRATCH);
        learn_scratch(attempt, rows, had);
        had = (Scratch){4 * had.base, 4 * had.ratio};
        if (scratch_for(had, rows.items[0]) >= limit) had = (Scratch){limit, 0}, is_last = true;
        int error = run_with_more(attempt, rows, had);
        free(rows.items);
        if (error) return is_lack_of_memory(error) && (is_last || !attempt->gpu) ? 0 : error;
    }
    return 0;
}

static int run_sorted(Attempt *attempt, Scratch scratch) {
    SizedRows rows = rows_by_size(attempt, -1);
    int error = wait_for_gpu(attempt->worker); /* for the inputs, so as to time the kernel alone */
    int64_t start = now();
    if (!error) error = run_rows(attempt, rows, scratch);
    SET(attempt->job->layout->gpu_nanoseconds, (double)(now() - start) / (rows.items[0].size + 1));
    free(rows.items);
    return error;
}

static int run_all_rows(Attempt *attempt, Scratch scratch) {
    int error =
        attempt->is_sorted ? 0 : use_equal_scratch(attempt, scratch_for(scratch, (SizedRow){0}));
    if (error) return error;
    if (attempt->gpu) {
        if ((error = upload_inputs(attempt))) return finish_on_gpu(attempt, error);
        return attempt->is_sorted ? run_sorted(attempt, scratch) : run_once(attempt);
    }
    int64_t start = now();
    run_on_host(attempt);
    double pace = (double)(now() - start) / data_bytes(attempt->worker->batch, attempt->slice);
    SET(attempt->job->layout->host_nanoseconds, pace);
    return 0;
}

/* Rows that take a GPU's thread long are worth its while only if there are many of them. */
static bool few_rows_are_long(const Attempt *attempt) {
    int64_t unfinished =
        count_flags(attempt, OUTCOME_LOOP_LIMIT) + count_flags(attempt, OUTCOME_CANCELLED);
    return unfinished < GPU_THREAD_SLOWDOWN || attempt->gpu->hardware.has_watchdog;
}

static SliceResult run_until_it_fits(Attempt *attempt, int *error) {
    Job *job = attempt->job;
    JobState *state = job->state;
    Scratch scratch = usual_scratch(attempt);
    for (bool again = true; again;) {
        bool is_trial =
            attempt->gpu && !GET(job->rows_are_long) &&
            state->table[SLOT_LOOP_LIMIT] > TRIAL_ITERATIONS &&
            (state->may_mix || (state->may_fall_back && attempt->gpu->hardware.has_watchdog));
        SliceResult prepared = prepare_attempt(attempt, error);
        if (prepared != DONE) return prepared;
        if (is_trial) attempt->table[SLOT_LOOP_LIMIT] = TRIAL_ITERATIONS;
        *error = run_all_rows(attempt, scratch);
        if (!*error && job->layout->takes_schedule) *error = retry_overflows(attempt, scratch);
        if (*error || has_failed(job)) return FAILED;

        again = false;
        if (is_trial && attempt->status[OUTCOME_LOOP_LIMIT]) {
            if (few_rows_are_long(attempt) && has_host_kernel(job)) return BETTER_ON_HOST;
            SET(job->rows_are_long, true), again = true;
        } else if (attempt->status[OUTCOME_LOOP_LIMIT]) {
            return DONE;
        }
        learn_heaps(attempt, attempt->status[ABI_HEAP_CURSOR], attempt->status[ABI_ITEMS_CURSOR]);
        if (!grow_heaps(attempt, &again)) return TOO_BIG;
        if (again || !attempt->gpu || !count_flags(attempt, OUTCOME_NO_SCRATCH)) continue;
        if (state->may_mix && has_host_kernel(job)) return BETTER_ON_HOST;
        /* A whole grid must meet at its barriers, so it cannot run some rows alone. */
        again = job->layout->cooperative && (scratch.base *= 4) <= HOST_WORTHY_SCRATCH;
    }
    return DONE;
}

/* `gpu` is NULL for the host. With FAILED, an `error` of 0 means that the job failed earlier. */
SliceResult run_slice_on(Worker *worker, Device *gpu, const Slice *slice, int *error) {
    Job *job = worker->batch->job;
    int64_t table[job->layout->table_size];
    Attempt attempt;
    if ((*error = open_attempt(&attempt, worker, gpu, slice, table))) return FAILED;
    SliceResult result = run_until_it_fits(&attempt, error);
    if (result == DONE && !attempt.status[OUTCOME_LOOP_LIMIT] && (*error = collect(&attempt)))
        result = FAILED;
    if (result == DONE && attempt.reaches_results && !pins_are_current(job)) result = OUTDATED;
    if (result == DONE) { /* only now, since a slice that runs again would flag its rows twice */
        note_flags(&attempt), note_zero_flags(&attempt);
        ADD(*(gpu ? &job->state->rows_gpu : &job->state->rows_cpu), slice->rows);
        ADD(job->state->rows_failed, attempt.status[OUTCOME_FAILED]);
    }
    close_attempt(&attempt, result == DONE);
    return result;
}
