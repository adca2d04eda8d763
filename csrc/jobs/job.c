#include "jobs/job.h"

Callbacks python_callbacks;
static Job *jobs;
static int64_t running;

void gu_open(JobState *state) {
    Job *job = NEW(Job, 1);
    *job = (Job){.owner = {1, NULL},
                 .state = state,
                 .layout = state->layout,
                 .host = state->host,
                 .gpu = state->gpu,
                 .preparing = NEW_MUTEX,
                 .loading = NEW_MUTEX,
                 .remembering = NEW_MUTEX,
                 .using_large_scratch = NEW_MUTEX,
                 .broadcasts = NEW(struct Broadcast *, state->layout->input_count),
                 .host_is_ready = state->host_kernel != NULL};
    open_arena(&job->results);
    lock(&runner_lock);
    job->next = jobs, jobs = job;
    job->pin_epoch = job->gpu ? job->gpu->pin_epoch : 0;
    unlock(&runner_lock);
}

static Job **link_to(int64_t token) {
    Job **link = &jobs;
    while (*link && (*link)->state->token != token) link = &(*link)->next;
    return link;
}

Job *find_job(int64_t token) {
    lock(&runner_lock);
    Job *job = *link_to(token);
    job = job && !job->closed ? (Job *)hold(job) : NULL;
    unlock(&runner_lock);
    return job;
}

/* The first error stands. Running kernels stop when they next look at their cancel word. */
void fail(Job *job, int64_t error) {
    lock(&runner_lock);
    if (!job->state->error) SET(job->state->error, error);
    EACH(word, job->cancel_words) SET(**word, 1);
    unlock(&runner_lock);
}

void add_cancel_word(Job *job, int64_t *word) {
    lock(&runner_lock);
    *word = has_failed(job);
    PUSH(job->cancel_words, word);
    unlock(&runner_lock);
}

void remove_cancel_word(Job *job, int64_t *word) {
    lock(&runner_lock);
    REMOVE(job->cancel_words, word);
    unlock(&runner_lock);
}

void gu_fail(int64_t token, int64_t error) {
    Job *job = find_job(token);
    if (job) fail(job, error), drop(job);
}

/* Let go of all that a job keeps from one batch for the next. */
static void forget(Job *job) {
    lock(&job->remembering);
    EACH(memo, job->memos) drop(*memo);
    job->memos.count = 0;
    unlock(&job->remembering);
    lock(&job->preparing);
    for (int64_t i = 0; i < job->layout->input_count; i++)
        drop(job->broadcasts[i]), job->broadcasts[i] = NULL;
    drop_all(&job->shared_text);
    unlock(&job->preparing);
    empty_arena(&job->results);
}

void gu_forget(int64_t token) {
    Job *job = find_job(token);
    if (job) forget(job), drop(job);
}

/* Stop a job. After a failure Polars may drop a plan while batches are still running, so this is
 * called again until it says that nothing uses its state any more. */
int gu_close(int64_t token) {
    gu_fail(token, FAILURE_STOPPED);
    lock(&runner_lock);
    Job **link = link_to(token), *job = *link;
    bool unused = GET(job->owner.references) == 1;
    job->closed = true;
    if (unused) *link = job->next;
    unlock(&runner_lock);
    if (!unused) return false;
    forget(job);
    free(job->memos.items), free(job->cancel_words.items), free(job->broadcasts), free(job);
    return true;
}

void count_batch(Job *job, int64_t change) {
    JobState *state = job->state;
    lock(&runner_lock);
    ADD(running, change);
    if (!state->active) job->busy_since = now();
    if (!ADD(state->active, change)) ADD(state->nanoseconds, now() - job->busy_since);
    unlock(&runner_lock);
}

int64_t running_batches(void) { return GET(running); }

/* After a fork, whose child has none of the threads that were running them */
void forget_running_batches(void) { running = 0; }

bool load_host_kernel(Job *job, int failure) {
    lock(&job->loading);
    if (failure ? !GET(job->host_only) : !job->asked_for_host) {
        python_callbacks.load_host_kernel(job->state->token, failure);
        job->asked_for_host = true;
        if (job->state->host_kernel) SET(job->host_is_ready, true);
        if (job->state->host_kernel && failure) SET(job->host_only, true);
    }
    unlock(&job->loading);
    return GET(job->host_is_ready);
}

bool has_host_kernel(Job *job) { return GET(job->host_is_ready) || load_host_kernel(job, 0); }

Buffer result_buffer(Job *job, int64_t size) {
    Device *device = job->gpu && !GET(job->host_only) ? job->gpu : job->host;
    return arena_buffer(&job->results, device, size, job->state->memory_limit);
}
