#include "execution/race.h"

#include "execution/collect.h"
#include "execution/slice.h"

#define AMBITION 0.08 /* the GPU is given this much more of the bytes than it last got through */

enum { NOT_ENDED, ENDED_ON_GPU, ENDED_ON_HOST };

typedef struct {
    Attempt gpu, host;
    SizedRows rows;
    uint8_t *ended; /* for each row. Both kernels read it before a row, and write it after. */
} Race;

static int64_t bytes_of(SizedRow row) { return row.size + 1; }

/* The shortest rows, up to the GPU's share of the bytes and for as long as scratch space lasts */
static SizedRows share_of_gpu(const Race *race, Scratch scratch) {
    const Attempt *gpu = &race->gpu;
    double bytes =
        GET(gpu->job->layout->gpu_share) * (gpu->slice->sizes.variable + race->rows.count);
    int64_t first = race->rows.count, room = gpu->gpu->hardware.launch_scratch;
    for (; first > 0; first--) {
        SizedRow row = race->rows.items[first - 1];
        room -= gpu->job->layout->uses_scratch ? scratch_for(scratch, row) : 0;
        if ((bytes -= bytes_of(row)) < 0 || room < 0) break;
    }
    return (SizedRows){race->rows.items + first, race->rows.count - first};
}

static int start_gpu(Race *race, Scratch scratch) {
    Attempt *gpu = &race->gpu;
    SizedRows rows = share_of_gpu(race, scratch);
    int error = upload_inputs(gpu);
    if (!error && rows.count) schedule_rows(gpu, rows, scratch, &error);
    gpu->table[SLOT_ENDED] = gpu->worker->ended->gpu_address, gpu->table[SLOT_MARK] = ENDED_ON_GPU;
    return error || !rows.count ? error : start_on_gpu(gpu);
}

/* The part of the slice's bytes that an attempt has begun on, or has a result for */
static double share_run(const Race *race, const Attempt *attempt, bool with_result) {
    double run = 1, all = 1;
    EACH(row, race->rows) {
        uint8_t flag = flags_of(attempt)[row->row];
        all += bytes_of(*row),
            run += (with_result ? !flag : flag != ABI_NOT_STARTED) * bytes_of(*row);
    }
    return run / all;
}

static SliceResult run_host(Race *race, int *error) {
    Attempt *host = &race->host;
    Scratch scratch = usual_scratch(host);
    for (bool again = true; again;) {
        SliceResult prepared = prepare_attempt(host, error);
        if (prepared != DONE) return prepared;
        EACH(row, race->rows) {
            if (GET(race->ended[row->row]) == ENDED_ON_HOST) SET(race->ended[row->row], NOT_ENDED);
        }
        schedule_rows(host, race->rows, scratch, error);
        if (*error) return FAILED;
        host->table[SLOT_ENDED] = (intptr_t)race->ended, host->table[SLOT_MARK] = ENDED_ON_HOST;
        int64_t start = now();
        run_on_host(host);
        double share = share_run(race, host, false);
        double bytes = share * data_bytes(host->worker->batch, host->slice);
        SET(host->job->layout->host_nanoseconds, (now() - start) / bytes);
        host->table[SLOT_ENDED] = 0;
        if ((*error = retry_overflows(host, scratch)) || has_failed(host->job)) return FAILED;
        again = false;
        if (!host->status[OUTCOME_LOOP_LIMIT] && !grow_heaps(host, &again)) return TOO_BIG;
    }
    return DONE;
}

static void learn_from_gpu(Race *race, Scratch scratch) {
    Attempt *gpu = &race->gpu;
    SizedRows overflowed = rows_by_size(gpu, OUTCOME_NO_SCRATCH);
    learn_scratch(gpu, overflowed, scratch);
    const int64_t *ours = race->host.status, *theirs = gpu->status;
    learn_heaps(gpu, ours[ABI_HEAP_CURSOR] + theirs[ABI_HEAP_CURSOR],
                ours[ABI_ITEMS_CURSOR] + theirs[ABI_ITEMS_CURSOR]);
    if (!theirs[OUTCOME_NO_HEAP] && overflowed.count <= race->rows.count / 100)
        SET(gpu->job->layout->gpu_share, MIN(share_run(race, gpu, true) + AMBITION, 1));
    free(overflowed.items);
}

/* The host's output becomes that of the whole slice. */
static int merge(Race *race) {
    Attempt *host = &race->host;
    JobState *state = host->job->state;
    int64_t rows = host->slice->rows, on_gpu = 0;
    if (!host->status[OUTCOME_LOOP_LIMIT]) {
        int error = collect(&race->gpu);
        if (error) return error;
        collect(host);
        uint8_t *is_gpus = NEW(uint8_t, rows);
        for (int64_t i = 0; i < rows; i++)
            on_gpu += is_gpus[i] = flags_of(host)[i] == ABI_NOT_STARTED;
        merge_outputs(host->job->layout->output, host->output, race->gpu.output, is_gpus);
        free(is_gpus);
    }
    ADD(state->rows_gpu, on_gpu), ADD(state->rows_cpu, rows - on_gpu);
    return 0;
}

static SliceResult run_both(Race *race, int *error) {
    Attempt *gpu = &race->gpu;
    Worker *worker = gpu->worker;
    Scratch scratch = usual_scratch(gpu);
    if (!ensure_block(&worker->ended, gpu->job, gpu->gpu, FOR_WORK, gpu->slice->rows + 8, error))
        return FAILED;
    race->ended = memset(worker->ended->data, NOT_ENDED, gpu->slice->rows);
    SliceResult result = prepare_attempt(gpu, error);
    if (result != DONE) return result;
    race->rows = rows_by_size(gpu, -1);
    int gpu_error = start_gpu(race, scratch);
    if (!gpu_error) result = run_host(race, error);
    if (gpu->cancel_word) SET(*gpu->cancel_word, 1);
    if ((gpu_error = finish_on_gpu(gpu, gpu_error))) return *error = gpu_error, FAILED;
    if (result != DONE) return result;
    learn_from_gpu(race, scratch);
    if ((*error = merge(race))) return FAILED;
    return DONE;
}

SliceResult race(Worker *worker, const Slice *slice, int *error) {
    Job *job = worker->batch->job;
    int64_t gpu_table[job->layout->table_size], host_table[job->layout->table_size];
    Race race = {0};
    if ((*error = open_attempt(&race.gpu, worker, job->gpu, slice, gpu_table))) return FAILED;
    open_attempt(&race.host, worker, NULL, slice, host_table);
    race.gpu.reaches_results = false, race.host.is_sorted = true;
    SliceResult result = run_both(&race, error);
    if (result == DONE) {
        note_flags(&race.host);
        ADD(job->state->rows_failed, race.host.status[OUTCOME_FAILED]);
    }
    close_attempt(&race.gpu, false), close_attempt(&race.host, result == DONE);
    free(race.rows.items);
    return result;
}
