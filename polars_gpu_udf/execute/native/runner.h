/* What the parts of the native runner share. `native/bindings.py` mirrors these structures. */
#ifndef GPU_UDF_RUNNER_H
#define GPU_UDF_RUNNER_H

#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(n, unit) (((n) + (unit) - 1) / (unit) * (unit))

enum { MAX_THREADS = 256, SIZE_CLASSES = 8 * 64 };

/* The CUDA driver's functions, looked up by Python so that nothing here links against it. */
typedef struct {
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*create_stream)(void **stream, unsigned flags);
    int (*synchronize)(void *stream);
    int (*launch)(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  unsigned shared, void *stream, void **parameters, void **extra);
    int (*pin)(void *address, size_t size, unsigned flags);
    int (*unpin)(void *address);
} Driver;

typedef struct Block {
    char *data;
    int64_t size;
    struct Place *place; /* NULL for ordinary memory from malloc */
    struct Block *next;
} Block;

/* A CUDA context, or with none the host: where kernels run, and the memory pooled for them. */
typedef struct Place {
    void *context;
    Driver driver;
    int64_t threads;
    int64_t rows, bytes_to_device, bytes_from_device, nanoseconds;
    /* Python does not look past here. */
    int64_t destroyed, free_streams;
    void *streams[MAX_THREADS];
    Block *idle[SIZE_CLASSES];
} Place;

extern pthread_mutex_t gu_lock; /* guards all shared state, and is never held for long */
static inline void lock(void) { pthread_mutex_lock(&gu_lock); }
static inline void unlock(void) { pthread_mutex_unlock(&gu_lock); }

EXPORT Block *gu_take(Place *place, int64_t size, int64_t limit);
EXPORT void gu_give(Block *block);
Block *gu_ordinary(int64_t size);

/* Run `work` on `count` threads, this one included, or on fewer if no more can be started. */
void gu_in_parallel(int64_t count, void *(*work)(void *), void *argument);

#endif
