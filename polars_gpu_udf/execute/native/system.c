/* Threads, clocks, memory mapping and Ctrl-C, for POSIX and for Windows. */
#define _GNU_SOURCE
#include "base.h"

#include <signal.h>

enum { MAX_THREADS = 256 };

Mutex runner_lock = NEW_MUTEX;

/* Python tells only its main thread of a Ctrl-C, and that may be waiting inside Polars. */
static volatile sig_atomic_t interrupts;

typedef struct {
    void (*work)(void *);
    void *argument;
} Task;

#ifdef _WIN32
#include <windows.h>

typedef HANDLE Thread;

void lock(Mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }
void unlock(Mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }
void after_fork(void (*in_child)(void)) { (void)in_child; }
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

static BOOL WINAPI on_interrupt(DWORD event) {
    interrupts += event == CTRL_C_EVENT;
    return FALSE; /* the other handlers get it too */
}

static void listen_for_interrupts(void) {
    SetConsoleCtrlHandler(on_interrupt, FALSE), SetConsoleCtrlHandler(on_interrupt, TRUE);
}

#else
#include <sys/mman.h>
#include <time.h>

typedef pthread_t Thread;

/* It is never held for long, and in a virtual machine waking from sleep takes far longer. */
void lock(Mutex *mutex) {
    for (int tries = 0; tries < 200; tries++)
        if (pthread_mutex_trylock(mutex) == 0) return;
    pthread_mutex_lock(mutex);
}

void unlock(Mutex *mutex) { pthread_mutex_unlock(mutex); }

static void lock_runner(void) { lock(&runner_lock); }
static void unlock_runner(void) { unlock(&runner_lock); }

void after_fork(void (*in_child)(void)) {
    pthread_atfork(lock_runner, unlock_runner, unlock_runner);
    pthread_atfork(NULL, NULL, in_child);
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

/* The second is for a handler that was put in front of ours and passes the signal back. */
static struct sigaction displaced[2];
static volatile sig_atomic_t depth;

static void on_interrupt(int number, siginfo_t *info, void *context) {
    int level = depth++;
    if (level == 0) interrupts++;
    if (level < 2 && displaced[level].sa_handler) {
        if (displaced[level].sa_flags & SA_SIGINFO)
            displaced[level].sa_sigaction(number, info, context);
        else
            displaced[level].sa_handler(number);
    }
    depth--;
}

/* Go in front of the present handler, which still gets every signal. */
static void listen_for_interrupts(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_sigaction == on_interrupt ||
        action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return;
    if (action.sa_handler != displaced[0].sa_handler) displaced[1] = displaced[0];
    displaced[0] = action;
    action.sa_sigaction = on_interrupt;
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &action, NULL);
}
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

/* How often Ctrl-C was pressed. With `listen`, first make sure of hearing the next. */
int64_t gu_interrupts(int listen) {
    if (listen) lock(&runner_lock), listen_for_interrupts(), unlock(&runner_lock);
    return interrupts;
}
