/* The open jobs, by which a call from Polars finds its kernel, and how busy each is. */
#include "job.h"

#include <time.h>

static Job *jobs;
static int64_t running;

int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

EXPORT void gu_fail(Job *job, int64_t error) {
    lock();
    if (!job->error) job->error = error;
    unlock();
}

EXPORT void gu_open(Job *job) {
    lock();
    job->next = jobs;
    jobs = job;
    unlock();
}

/* Stop a job. Its memory may go once this returns zero. */
EXPORT int64_t gu_close(Job *job) {
    gu_fail(job, STOPPED);
    lock();
    Job **link = &jobs;
    while (*link && *link != job) link = &(*link)->next;
    if (*link) *link = job->next;
    int64_t active = job->active;
    unlock();
    return active;
}

Job *enter(const char *options, size_t size) {
    const char *mark = memmem(options, size, "token=", 6);
    int64_t token = mark ? strtoll(mark + 6, NULL, 10) : -1;
    lock();
    Job *job = jobs;
    while (job && job->token != token) job = job->next;
    if (job && job->active++ == 0) job->busy_since = now();
    running += job != NULL;
    unlock();
    return job;
}

void leave(Job *job) {
    lock();
    running--;
    if (--job->active == 0) job->place->nanoseconds += now() - job->busy_since;
    unlock();
}

int64_t running_batches(void) { return __atomic_load_n(&running, __ATOMIC_RELAXED); }
