/* A job is one query's use of one function. Polars calls it with batches. */
#pragma once

#include "columns/arrow.h"
#include "memory/arena.h"

typedef struct Job {
    Owner owner;
    JobState *state; /* Python keeps it until `gu_close` has said that it may go */
    KernelLayout *layout;
    Device *host, *gpu;
    Arena results;
    Mutex preparing;   /* held while uploading what slices share */
    Mutex loading;     /* held while Python loads the host's kernel */
    Mutex remembering; /* guards the memos */
    Mutex using_large_scratch;
    LIST(int64_t *) cancel_words; /* one for each running kernel that may loop */
    LIST(struct Memo *) memos;
    struct Broadcast **broadcasts; /* the last of each input that was too large to stage */
    Owners shared_text;
    int64_t busy_since, gpu_scratch, time_lost_on_gpu, in_python;
    int64_t pin_epoch; /* its GPU's, when it was opened */
    bool closed, host_only, asked_for_host, host_is_ready, launches_are_brief, rows_are_long,
        measures_exactly, engine_is_settled;
    struct Job *next;
} Job;

#define EACH_INPUT(node, index, layout)                             \
    for (int64_t index = 0, at_ = 0; index < (layout)->input_count; \
         at_ += (layout)->nodes[at_].extent, index++)               \
        for (const Node *node = (layout)->nodes + at_; node; node = NULL)

static inline bool has_failed(Job *job) { return GET(job->state->error) != 0; }
/* Whether the GPU still reaches the results that were pinned for this job */
static inline bool pins_are_current(Job *job) { return job->pin_epoch == GET(job->gpu->pin_epoch); }

extern Callbacks python_callbacks;
Job *find_job(int64_t token); /* a new reference, or NULL if it has ended */
void fail(Job *job, int64_t error);
void add_cancel_word(Job *job, int64_t *word);
void remove_cancel_word(Job *job, int64_t *word);
void count_batch(Job *job, int64_t change);
int64_t running_batches(void); /* of all jobs */
void forget_running_batches(void);
bool load_host_kernel(Job *job, int failure);
bool has_host_kernel(Job *job); /* it loads one, if nobody has tried to */
Buffer result_buffer(Job *job, int64_t size);
