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

/* Libraries save the handler that they find, and later call it or put it back. So each handler
 * that we displace gets an entry point of its own, which passes signals to that one for ever. */
typedef void (*Entry)(int, siginfo_t *, void *);
typedef struct Listener {
    struct sigaction displaced;
    struct Listener *earlier; /* the last one that was in front before this was first needed */
    volatile sig_atomic_t is_running;
} Listener;

#define EACH_LISTENER(DO)                                                                    \
    DO(0)                                                                                    \
    DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12) DO(13) DO(14) \
        DO(15)
enum { MAX_LISTENERS = 16 };

static Listener listeners[MAX_LISTENERS], *in_front;
static int listener_count;

static void on_interrupt(Listener *listener, int number, siginfo_t *info, void *context) {
    static int depth; /* one signal may pass through several listeners */
    if (ADD(depth, 1) == 1) interrupts++;
    /* A handler that has put itself in front once more passes the signal back to us. */
    while (listener && listener->is_running) listener = listener->earlier;
    if (listener) {
        listener->is_running = true;
        if (listener->displaced.sa_flags & SA_SIGINFO)
            listener->displaced.sa_sigaction(number, info, context);
        else
            listener->displaced.sa_handler(number);
        listener->is_running = false;
    }
    ADD(depth, -1);
}

#define DEFINE_ENTRY(index)                                                 \
    static void entry_##index(int number, siginfo_t *info, void *context) { \
        on_interrupt(&listeners[index], number, info, context);             \
    }
#define NAME_ENTRY(index) entry_##index,
EACH_LISTENER(DEFINE_ENTRY)
static const Entry entries[MAX_LISTENERS] = {EACH_LISTENER(NAME_ENTRY)};

/* The listener that this handler is, or that displaces it. NULL if none is left. */
static Listener *listener_for(const struct sigaction *action) {
    for (int i = 0; i < listener_count; i++)
        if (action->sa_sigaction == entries[i] ||
            action->sa_handler == listeners[i].displaced.sa_handler)
            return &listeners[i];
    if (listener_count == MAX_LISTENERS) return NULL;
    listeners[listener_count] = (Listener){*action, in_front, false};
    return &listeners[listener_count++];
}

/* Go in front of the present handler, which still gets every signal. */
static void listen_for_interrupts(void) {
    struct sigaction found, ours, replaced;
    if (sigaction(SIGINT, NULL, &found) != 0 || found.sa_handler == SIG_DFL ||
        found.sa_handler == SIG_IGN)
        return;
    Listener *listener = listener_for(&found);
    if (!listener) return;
    in_front = listener, ours = found;
    ours.sa_sigaction = entries[listener - listeners], ours.sa_flags |= SA_SIGINFO;
    if (found.sa_sigaction == ours.sa_sigaction || sigaction(SIGINT, &ours, &replaced) != 0) return;
    /* Another thread may have changed it since we looked, and then that change stands. */
    if (replaced.sa_handler != found.sa_handler) sigaction(SIGINT, &replaced, NULL);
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
