#include "execution/engines.h"

#define USUAL_PACE 4.0 /* nanoseconds for each byte on the host, until it has been measured */
#define LAUNCH (25.0 * MICROSECOND)
#define LINK_PACE 0.025                    /* nanoseconds for each byte, which all workers share */
#define COPY_PACE 0.125                    /* and for each byte that one of them stages */
#define WORTH_COMPILING (10 * MILLISECOND) /* the time lost on the GPU, in one query */

static bool prefers_host(const Batch *batch, const Piece *piece) {
    Job *job = batch->job;
    double measured = GET(job->recipe->host_nanoseconds), pace = measured ? measured : USUAL_PACE;
    int64_t work = work_of(batch, piece), longest = MAX(piece->weight.longest, work / piece->rows);
    double moving = (work - piece->weight.resident) * MAX(LINK_PACE * batch->lanes, COPY_PACE);
    double gain = LAUNCH + moving + longest * pace * GPU_THREAD_SLOWDOWN - work * pace;
    if (gain <= 0) return false;
    if (GET(job->host_is_ready)) return true;
    return ADD(job->regret, (int64_t)gain) > WORTH_COMPILING && has_host_kernel(job);
}

Ending run_piece(Worker *worker, const Piece *piece, bool on_host) {
    Job *job = worker->batch->job;
    int error = 0;
    on_host |= !job->gpu || GET(job->gpu_failed);
    if (!on_host && !(job->order->may_mix && prefers_host(worker->batch, piece))) {
        Ending ending = run_on(worker, job->gpu, piece, &error);
        if (ending == OUTDATED) ending = run_on(worker, job->gpu, piece, &error);
        if (ending == FAILED && (error == CUDA_OUT_OF_MEMORY || error == FAILURE_CANNOT_PIN)) {
            rest(worker);
            if (piece->rows > (job->order->may_fall_back ? 8 * KIB : ABI_WARP)) return TOO_BIG;
        }
        bool falls_back = error && job->order->may_fall_back && load_host_kernel(job, error);
        if (error && !falls_back) fail(job, error);
        if (ending != BETTER_ON_HOST && !falls_back) return ending;
    }
    Ending ending = run_on(worker, NULL, piece, &error);
    if (error) fail(job, error);
    return ending;
}
