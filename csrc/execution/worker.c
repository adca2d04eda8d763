#include "execution/worker.h"

#include "memory/pool.h"

enum { NON_BLOCKING = 1, NOT_READY = 600 };
#define BRIEF (4 * MILLISECOND) /* a wait that is not worth going to sleep for */

/* Polars may have many more threads than the link has use for, and each would need memory. */
int take_lane(Worker *worker) {
    Place *gpu = worker->batch->job->gpu;
    if (worker->stream) return 0;
    int error = enter_context(gpu);
    if (error) return error;
    while (ADD(gpu->lanes, 1) > gpu->is.threads) ADD(gpu->lanes, -1), nap(50 * MICROSECOND);
    lock(&runner_lock);
    if (gpu->idle_streams.count)
        worker->stream = gpu->idle_streams.items[--gpu->idle_streams.count];
    unlock(&runner_lock);
    if (!worker->stream && (error = gpu->is.driver.cuStreamCreate(&worker->stream, NON_BLOCKING)))
        worker->stream = NULL, ADD(gpu->lanes, -1), leave_context(gpu);
    return error;
}

static void leave_lane(Worker *worker) {
    Place *gpu = worker->batch->job->gpu;
    if (!worker->stream) return;
    lock(&runner_lock);
    PUSH(gpu->idle_streams, worker->stream);
    unlock(&runner_lock);
    worker->stream = NULL, ADD(gpu->lanes, -1), leave_context(gpu);
}

int launch(Worker *worker, int64_t *table, int64_t blocks) {
    Job *job = worker->batch->job;
    Recipe *recipe = job->recipe;
    Driver *driver = &job->gpu->is.driver;
    void *kernel = job->order->gpu_kernel, *parameters[recipe->parameter_count + 1];
    for (int64_t i = 0; i < recipe->parameter_count; i++)
        parameters[i] = &table[recipe->parameters[i]];
    if (!recipe->cooperative)
        return driver->cuLaunchKernel(kernel, blocks, 1, 1, ABI_BLOCK_THREADS, 1, 1, 0,
                                      worker->stream, parameters, NULL);
    lock(&job->gpu->cooperative);
    int error = driver->cuLaunchCooperativeKernel(kernel, blocks, 1, 1, ABI_BLOCK_THREADS, 1, 1, 0,
                                                  worker->stream, parameters);
    if (!error) error = wait_for(worker);
    unlock(&job->gpu->cooperative);
    return error;
}

/* The driver's own waiting spins, which would burn a core for as long as a long kernel runs. */
int wait_for(Worker *worker) {
    Job *job = worker->batch->job;
    Driver *driver = &job->gpu->is.driver;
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

bool provide(Block **block, Job *job, Place *place, Purpose purpose, int64_t size, int *error) {
    if (*block && (*block)->size >= size) return true;
    drop(*block);
    return (*block = take_block(place, purpose, size, job->order->memory_limit, error)) != NULL;
}

/* Give back all that a worker holds. It may go on working afterwards. */
void rest(Worker *worker) {
    leave_lane(worker);
    drop(worker->staging), drop(worker->device), drop(worker->scratch);
    drop(worker->memory), drop(worker->host_scratch);
    worker->staging = worker->device = worker->scratch = worker->memory = worker->host_scratch =
        NULL;
}
