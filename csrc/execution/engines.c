#include "execution/engines.h"

#include "execution/race.h"
#include "execution/slice.h"

#define USUAL_PACE 4.0 /* nanoseconds for each byte on the host, until it has been measured */
#define LAUNCH (25.0 * MICROSECOND)
#define LINK_PACE 0.025                    /* nanoseconds for each byte, which all workers share */
#define COPY_PACE 0.125                    /* and for each byte that one of them stages */
#define WORTH_COMPILING (10 * MILLISECOND) /* the time lost on the GPU, in one query */

#define LONG_ROW 256             /* bytes, on average, from which sorting rows may pay */
#define STAGING_PACE 0.3         /* nanoseconds for each byte, when all workers stage at once */
#define SMALLEST_SLICE (4 * MIB) /* of long rows */
#define LARGEST_SLICE (160 * MIB)

static double host_pace(const Job *job) {
    double measured = GET(job->layout->host_nanoseconds);
    return measured ? measured : USUAL_PACE;
}

/* Whether the batch's rows should be sorted for a GPU, to judge by its first. */
bool has_long_rows(const Batch *batch) {
    Sizes sizes = batch->sample.sizes;
    int64_t mean = sizes.variable / batch->sample.rows;
    return batch->job->layout->takes_schedule && mean >= LONG_ROW &&
           sizes.longest >= MIN(4 * mean, 4 * KIB);
}

/* Long rows want the host too. If its answers could differ, the first batch chooses for all. */
void settle_engine(Batch *batch, double bytes) {
    Job *job = batch->job;
    JobState *state = job->state;
    if (!job->gpu || !state->may_fall_back) return;
    double on_gpu = (double)batch->sample.sizes.longest * GPU_THREAD_SLOWDOWN;
    double on_host = bytes / MIN(job->host->hardware.threads, batch->rows);
    bool matters = has_long_rows(batch) && MAX(on_gpu, on_host) * host_pace(job) > WORTH_COMPILING;
    if (state->may_mix) {
        if (matters) has_host_kernel(job);
    } else if (!GET(job->engine_is_settled)) {
        lock(&job->preparing);
        if (!job->engine_is_settled && matters && on_gpu > 2 * on_host && has_host_kernel(job))
            SET(job->host_only, true);
        SET(job->engine_is_settled, true);
        unlock(&job->preparing);
    }
}

/* Not if the host alone is about as fast as staging, or if there are too few to share. */
bool long_rows_suit_gpu(const Batch *batch, int64_t threads) {
    Job *job = batch->job;
    if (!job->state->may_mix || !GET(job->host_is_ready)) return true;
    Sizes sizes = batch->sample.sizes;
    double staged = 1 - (double)sizes.resident / (sizes.fixed + sizes.variable);
    return host_pace(job) > 4 * STAGING_PACE * staged &&
           batch->rows > 2 * GPU_THREAD_SLOWDOWN * threads;
}

/* A launch lasts as long as its longest row, so a slice should take about as long to stage. */
int64_t bytes_for_long_rows(const Batch *batch) {
    Job *job = batch->job;
    KernelLayout *layout = job->layout;
    double most = MIN(LARGEST_SLICE, job->state->memory_limit / (2 * job->gpu->hardware.threads));
    if (layout->uses_scratch)
        most = MIN(most, 0.8 * job->gpu->hardware.launch_scratch / GET(layout->scratch_ratio));
    double pace = GET(layout->gpu_nanoseconds);
    if (pace && !(job->state->may_mix && GET(job->host_is_ready)))
        most = MIN(most, 2 * pace * batch->sample.sizes.longest / STAGING_PACE);
    return MAX(most, SMALLEST_SLICE);
}

static bool prefers_host(const Batch *batch, const Slice *slice) {
    Job *job = batch->job;
    double pace = host_pace(job);
    int64_t bytes = data_bytes(batch, slice),
            longest = MAX(slice->sizes.longest, bytes / slice->rows);
    double moving =
        (bytes - slice->sizes.resident) * MAX(LINK_PACE * batch->gpu_workers, COPY_PACE);
    double gain = LAUNCH + moving + longest * pace * GPU_THREAD_SLOWDOWN - bytes * pace;
    if (gain <= 0) return false;
    if (GET(job->host_is_ready)) return true;
    return ADD(job->time_lost_on_gpu, (int64_t)gain) > WORTH_COMPILING && has_host_kernel(job);
}

SliceResult run_slice(Worker *worker, const Slice *slice, bool on_host) {
    Job *job = worker->batch->job;
    int error = 0;
    on_host |= !job->gpu || GET(job->host_only);
    bool is_long = worker->batch->has_long_rows, may_mix = job->state->may_mix;
    if (!on_host && (is_long || !may_mix || !prefers_host(worker->batch, slice))) {
        SliceResult result = is_long && may_mix && GET(job->host_is_ready)
                                 ? race(worker, slice, &error)
                                 : run_slice_on(worker, job->gpu, slice, &error);
        if (result == OUTDATED) result = run_slice_on(worker, job->gpu, slice, &error);
        if (result == FAILED && is_lack_of_memory(error)) {
            release_worker(worker);
            bool is_large =
                slice->rows > 8 * KIB || data_bytes(worker->batch, slice) > SMALLEST_SLICE;
            if (slice->rows > ABI_WARP && (is_large || !job->state->may_fall_back)) return TOO_BIG;
        }
        bool falls_back = error && job->state->may_fall_back && load_host_kernel(job, error);
        if (error && !falls_back) fail(job, error);
        if (result != BETTER_ON_HOST && !falls_back) return result;
    }
    SliceResult result = run_slice_on(worker, NULL, slice, &error);
    if (error) fail(job, error);
    return result;
}
