#include "execution/engines.h"

#define USUAL_PACE 4.0 /* nanoseconds for each byte on the host, until it has been measured */
#define LAUNCH (25.0 * MICROSECOND)
#define LINK_PACE 0.025                    /* nanoseconds for each byte, which all workers share */
#define COPY_PACE 0.125                    /* and for each byte that one of them stages */
#define WORTH_COMPILING (10 * MILLISECOND) /* the time lost on the GPU, in one query */

static bool prefers_host(const Batch *batch, const Slice *slice) {
    Job *job = batch->job;
    double measured = GET(job->layout->host_nanoseconds), pace = measured ? measured : USUAL_PACE;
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
    on_host |= !job->gpu || GET(job->gpu_failed);
    if (!on_host && !(job->state->may_mix && prefers_host(worker->batch, slice))) {
        SliceResult result = run_slice_on(worker, job->gpu, slice, &error);
        if (result == OUTDATED) result = run_slice_on(worker, job->gpu, slice, &error);
        if (result == FAILED && (error == CUDA_OUT_OF_MEMORY || error == FAILURE_CANNOT_PIN)) {
            release_worker(worker);
            if (slice->rows > (job->state->may_fall_back ? 8 * KIB : ABI_WARP)) return TOO_BIG;
        }
        bool falls_back = error && job->state->may_fall_back && load_host_kernel(job, error);
        if (error && !falls_back) fail(job, error);
        if (result != BETTER_ON_HOST && !falls_back) return result;
    }
    SliceResult result = run_slice_on(worker, NULL, slice, &error);
    if (error) fail(job, error);
    return result;
}
