/* Locks, threads, clocks, pages and forks, for POSIX and for Windows. */
#pragma once

#include "system/base.h"

#ifdef _WIN32
typedef struct {
    void *state;
} Mutex; /* an SRWLOCK */
#define NEW_MUTEX {0}
#else
#include <pthread.h>
typedef pthread_mutex_t Mutex;
#define NEW_MUTEX PTHREAD_MUTEX_INITIALIZER
#endif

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
