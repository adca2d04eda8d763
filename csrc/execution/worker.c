#include "execution/worker.h"

#include "memory/pool.h"

enum { NON_BLOCKING = 1, NOT_READY = 600 };
#define BRIEF (4 * MILLISECOND) /* a wait that is not worth going to sleep for */

/* Polars may have many more threads than the link has use for, and each would need memory. */
int take_gpu_stream(Worker *worker) {
    Device *gpu = worker->batch->job->gpu;
    if (worker->stream) return 0;
    int error = enter_context(gpu);
    if (error) return error;
    while (ADD(gpu->busy_streams, 1) > gpu->hardware.threads)
        ADD(gpu->busy_streams, -1), nap(50 * MICROSECOND);
    lock(&runner_lock);
    if (gpu->idle_streams.count)
        worker->stream = gpu->idle_streams.items[--gpu->idle_streams.count];
    unlock(&runner_lock);
    if (!worker->stream &&
        (error = gpu->hardware.driver.cuStreamCreate(&worker->stream, NON_BLOCKING)))
        worker->stream = NULL, ADD(gpu->busy_streams, -1), leave_context(gpu);
    return error;
}

static void return_gpu_stream(Worker *worker) {
    Device *gpu = worker->batch->job->gpu;
    if (!worker->stream) return;
    lock(&runner_lock);
    PUSH(gpu->idle_streams, worker->stream);
    unlock(&runner_lock);
    worker->stream = NULL, ADD(gpu->busy_streams, -1), leave_context(gpu);
}

int launch(Worker *worker, int64_t *table, int64_t blocks) {
    Job *job = worker->batch->job;
    KernelLayout *layout = job->layout;
    Driver *driver = &job->gpu->hardware.driver;
    void *kernel = job->state->gpu_kernel, *parameters[layout->parameter_count + 1];
    for (int64_t i = 0; i < layout->parameter_count; i++)
        parameters[i] = &table[layout->parameters[i]];
    if (!layout->cooperative)
        return driver->cuLaunchKernel(kernel, blocks, 1, 1, ABI_BLOCK_THREADS, 1, 1, 0,
                                      worker->stream, parameters, NULL);
    lock(&job->gpu->cooperative);
    int error = driver->cuLaunchCooperativeKernel(kernel, blocks, 1, 1, ABI_BLOCK_THREADS, 1, 1, 0,
                                                  worker->stream, parameters);
    if (!error) error = wait_for_gpu(worker);
    unlock(&job->gpu->cooperative);
    return error;
}

/* The driver's own waiting spins, which would burn a core for as long as a long kernel runs. */
int wait_for_gpu(Worker *worker) {
    Job *job = worker->batch->job;
    Driver *driver = &job->gpu->hardware.driver;
    int64_t start = now();
    int status;
    if (GET(job->launches_are_brief)) {
        status = driver->cuStreamSynchronize(worker->stream);
    } else {
        while ((status = driver->cuStreamQuery(worker->stream)) == NOT_READY) {
            int64_t waited = now() - start;
            if (waited > 100 * MICROSECOND) nap(MIN(waited / 16, MILLISECOND));
        }
    }
    worker->waited += now() - start;
    return status;
}

void note_waiting(Worker *worker) {
    SET(worker->batch->job->launches_are_brief, worker->waited < BRIEF);
    worker->waited = 0;
}

bool ensure_block(Block **block, Job *job, Device *device, Purpose purpose, int64_t size,
                  int *error) {
    if (!*block || (*block)->size < size) {
        drop(*block);
        if (!(*block = take_block(device, purpose, size, job->state->memory_limit, error)))
            return false;
    }
    (*block)->had_zero_flags = (*block)->zero_flags, (*block)->zero_flags = 0;
    return true;
}

/* Give back all that a worker holds. It may go on working afterwards. */
void release_worker(Worker *worker) {
    return_gpu_stream(worker);
    drop(worker->pinned_memory), drop(worker->gpu_memory), drop(worker->scratch);
    drop(worker->gpu_schedule), drop(worker->ended);
    drop(worker->host_memory), drop(worker->host_scratch), drop(worker->host_schedule);
    *worker = (Worker){.batch = worker->batch};
}
