#define _GNU_SOURCE
#include "system/system.h"

enum { MAX_THREADS = 256 };

Mutex runner_lock = NEW_MUTEX;

typedef struct {
    void (*work)(void *);
    void *argument;
} Task;

#ifdef _WIN32
#include <windows.h>

typedef HANDLE Thread;

void lock(Mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }
void unlock(Mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }
void around_fork(void (*before)(void), void (*in_child)(void)) { (void)before, (void)in_child; }
void nap(int64_t nanoseconds) { Sleep((DWORD)(nanoseconds / MILLISECOND)); }

int64_t now(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks), QueryPerformanceFrequency(&frequency);
    return (int64_t)((double)ticks.QuadPart * 1e9 / (double)frequency.QuadPart);
}

char *map_pages(int64_t size) {
    return VirtualAlloc(NULL, size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}

void unmap_pages(char *pages, int64_t size) { (void)size, VirtualFree(pages, 0, MEM_RELEASE); }

void hide_from_children(char *pages, int64_t size) { (void)pages, (void)size; }

static DWORD WINAPI run_task(void *task) {
    ((Task *)task)->work(((Task *)task)->argument);
    return 0;
}

static bool start_thread(Thread *thread, Task *task) {
    return (*thread = CreateThread(NULL, 8 * MIB, run_task, task, 0, NULL)) != NULL;
}

static void join_thread(Thread thread) {
    WaitForSingleObject(thread, INFINITE), CloseHandle(thread);
}

#else
#include <sys/mman.h>
#include <time.h>

typedef pthread_t Thread;

static void spin(int turns) {
    for (int turn = 0; turn < turns; turn++) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#else
        __asm__ volatile("");
#endif
    }
}

/* It is never held for long, and in a virtual machine waking from sleep takes far longer. Each try
 * takes the mutex's cache line from its holder, so the tries grow rarer. */
void lock(Mutex *mutex) {
    for (int tries = 0; tries < 100; spin(1 << MIN(tries, 6)), tries++)
        if (pthread_mutex_trylock(mutex) == 0) return;
    pthread_mutex_lock(mutex);
}

void unlock(Mutex *mutex) { pthread_mutex_unlock(mutex); }

static void lock_runner(void) { lock(&runner_lock); }
static void unlock_runner(void) { unlock(&runner_lock); }

/* What is registered first runs last before a fork, and first after it. */
void around_fork(void (*before)(void), void (*in_child)(void)) {
    pthread_atfork(before, NULL, in_child);
    pthread_atfork(lock_runner, unlock_runner, unlock_runner);
}

void nap(int64_t nanoseconds) { nanosleep(&(struct timespec){0, nanoseconds}, NULL); }

int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

/* Huge pages are quicker to touch and to pin, and need an address that is a multiple of theirs. */
char *map_pages(int64_t size) {
    int64_t huge = 2 * MIB, slack = size >= huge ? huge : 0;
    char *start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (start == MAP_FAILED) return NULL;
    if (!slack) return start;
    char *pages = start + (-(uintptr_t)start & (huge - 1));
    if (pages > start) munmap(start, pages - start);
    munmap(pages + size, start + slack - pages);
#ifdef MADV_HUGEPAGE
    madvise(pages, size, MADV_HUGEPAGE);
#endif
    return pages;
}

void unmap_pages(char *pages, int64_t size) { munmap(pages, size); }

void hide_from_children(char *pages, int64_t size) {
#ifdef MADV_DONTFORK
    madvise(pages, size, MADV_DONTFORK);
#else
    (void)pages, (void)size; /* such a system has no CUDA either */
#endif
}

static void *run_task(void *task) {
    ((Task *)task)->work(((Task *)task)->argument);
    return NULL;
}

/* Kernels may recurse, and some systems give a thread very little stack. */
static bool start_thread(Thread *thread, Task *task) {
    pthread_attr_t options;
    pthread_attr_init(&options), pthread_attr_setstacksize(&options, 2 * MIB);
    int error = pthread_create(thread, &options, run_task, task);
    pthread_attr_destroy(&options);
    return !error;
}

static void join_thread(Thread thread) { pthread_join(thread, NULL); }

#endif

void in_parallel(int64_t count, void (*work)(void *), void *argument) {
    Thread helpers[MAX_THREADS];
    Task task = {work, argument};
    int64_t started = 0;
    while (started < MIN(count, MAX_THREADS) - 1 && start_thread(&helpers[started], &task))
        started++;
    work(argument);
    while (started > 0) join_thread(helpers[--started]);
}
