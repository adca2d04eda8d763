/* Counting Ctrl-C. Python tells only its main thread, and that may be waiting inside Polars. */
#define _GNU_SOURCE
#include "system/system.h"

#include <signal.h>

static volatile sig_atomic_t interrupts;

#ifdef _WIN32
#include <windows.h>

static BOOL WINAPI on_interrupt(DWORD event) {
    interrupts += event == CTRL_C_EVENT;
    return FALSE; /* the other handlers get it too */
}

static void listen_for_interrupts(void) {
    SetConsoleCtrlHandler(on_interrupt, FALSE), SetConsoleCtrlHandler(on_interrupt, TRUE);
}

#else
/* Libraries save the handler that they find, and later call it or put it back. So each handler
 * that we displace gets an entry point of its own, which passes signals to that one for ever. */
typedef void (*Entry)(int, siginfo_t *, void *);
typedef struct Listener {
    struct sigaction displaced;
    struct Listener *earlier; /* the last one that was in front before this was first needed */
    volatile sig_atomic_t is_running;
} Listener;

#define EACH_LISTENER(DO) \
    DO(0)                 \
    DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12) DO(13) DO(14) DO(15)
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

/* How often Ctrl-C was pressed. With `listen`, first make sure of hearing the next. */
int64_t gu_interrupts(int listen) {
    if (listen) lock(&runner_lock), listen_for_interrupts(), unlock(&runner_lock);
    return interrupts;
}
