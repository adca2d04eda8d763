/* What every part of the runner uses: arithmetic, atomics, lists, and counted references. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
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
/* The last item takes its place. */
#define REMOVE(list, value) \
    EACH(item_, list) if (*item_ == (value)) *item_ = (list).items[--(list).count]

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
