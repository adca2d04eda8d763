/* What every part of the runner uses: the operating system, lists, and counted references. */
#ifndef GPU_UDF_BASE_H
#define GPU_UDF_BASE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
typedef struct {
    void *state;
} Mutex; /* an SRWLOCK */
#define NEW_MUTEX {0}
#else
#include <pthread.h>
#define EXPORT __attribute__((visibility("default")))
typedef pthread_mutex_t Mutex;
#define NEW_MUTEX PTHREAD_MUTEX_INITIALIZER
#endif

#include "interface.h" /* the build writes it, from `interface.py` and `ir/abi.py` */

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(n, low, high) MIN(MAX(n, low), high)
#define DIVIDE_UP(n, unit) (((n) + (unit) - 1) / (unit))
#define ROUND_UP(n, unit) (DIVIDE_UP(n, unit) * (unit))
#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define MICROSECOND ((int64_t)1000)
#define MILLISECOND ((int64_t)1000000)

/* For what threads share outside a lock */
#define ADD(counter, amount) __atomic_add_fetch(&(counter), amount, __ATOMIC_ACQ_REL)
#define GET(variable)                                          \
    __extension__({                                            \
        __typeof__(variable) value_;                           \
        __atomic_load(&(variable), &value_, __ATOMIC_ACQUIRE); \
        value_;                                                \
    })
#define SET(variable, value) \
    __atomic_store(&(variable), &(__typeof__(variable)){value}, __ATOMIC_RELEASE)

/* system.c, the only file that knows the operating system */
extern Mutex runner_lock; /* guards all shared state, and is never held for long */
void lock(Mutex *mutex);
void unlock(Mutex *mutex);
/* Both are called with `runner_lock` held. */
void around_fork(void (*before)(void), void (*in_child)(void));
int64_t now(void); /* in nanoseconds */
void nap(int64_t nanoseconds);
char *map_pages(int64_t size); /* NULL if memory is short */
void unmap_pages(char *pages, int64_t size);
void hide_from_children(char *pages, int64_t size); /* a forked process will not have them */
/* Run `work` on `count` threads, this one included, or on fewer if no more can be started. */
void in_parallel(int64_t count, void (*work)(void *), void *argument);

/* As in Polars itself, a lack of ordinary memory is fatal. */
static inline void *required(void *memory) {
    if (!memory) abort();
    return memory;
}
#define NEW(type, count) ((type *)required(calloc((size_t)(count) + 1, sizeof(type))))

/* A list that starts zeroed, and whose `items` are freed with `free` */
#define LIST(type)     \
    struct {           \
        type *items;   \
        int64_t count; \
    }
#define PUSH(list, ...)                                                                     \
    do {                                                                                    \
        int64_t count_ = (list).count;                                                      \
        if ((count_ & (count_ - 1)) == 0)                                                   \
            (list).items =                                                                  \
                required(realloc((list).items, MAX(2 * count_, 1) * sizeof *(list).items)); \
        (list).items[count_] = __VA_ARGS__;                                                 \
        (list).count++;                                                                     \
    } while (0)
#define EACH(item, list)                                   \
    for (__typeof__((list).items + 0) item = (list).items; \
         item && item < (list).items + (list).count; item++)

/* The first member of whatever lives until its last reference is dropped, on any thread */
typedef struct Owner {
    int64_t references;
    void (*destroy)(struct Owner *);
} Owner;
typedef LIST(Owner *) Owners;

static inline Owner *hold(void *owner) {
    ADD(((Owner *)owner)->references, 1);
    return owner;
}
static inline void drop(void *owner) {
    if (owner && ADD(((Owner *)owner)->references, -1) == 0) ((Owner *)owner)->destroy(owner);
}
static inline void drop_all(Owners *owners) {
    EACH(owner, *owners) drop(*owner);
    free(owners->items);
    *owners = (Owners){0};
}

#endif
