/* Where kernels run: a CUDA context, or the host. */
#pragma once

#include "system/system.h"

enum { CUDA_OUT_OF_MEMORY = 2 };

typedef enum {
    FOR_RESULTS, /* host memory, which a GPU's pool pins once it is used a second time */
    FOR_WORK,    /* host memory, which a GPU's pool pins at once */
    ON_GPU,
    RESIDENT, /* device memory that is freed at the first chance, not kept for reuse */
    PURPOSES
} Purpose;

/* Devices are never freed, since a result may point to one until the process ends. */
typedef struct {
    Hardware hardware;
    bool destroyed;
    struct {
        struct Block *idle; /* the most recently used first */
        int64_t held, in_use, peak;
    } pools[PURPOSES];
    LIST(struct Block *) pinned_results;
    int64_t pin_epoch; /* the GPU may use only the results that were pinned since this changed */
    Mutex freeing;     /* held while a block is unregistered or freed */
    LIST(void *) idle_streams;
    LIST(struct Resident *) residents;
    int64_t busy_streams;
    Mutex cooperative; /* external code may keep state in globals, so its grids must not overlap */
} Device;

typedef LIST(Device *) Devices;
extern Devices gpus; /* all that there have been */

int enter_context(Device *device);
void leave_context(Device *device);
