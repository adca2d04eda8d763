/* Counts Ctrl-C. Python tells only its main thread, which may be waiting inside Polars. */
#include "runner.h"

#include <signal.h>

EXPORT volatile sig_atomic_t gu_interrupts;

/* The second is for a handler that was put in front of ours and passes the signal back. */
static struct sigaction displaced[2];
static volatile sig_atomic_t depth;

static void on_interrupt(int number, siginfo_t *info, void *context) {
    int level = depth++;
    if (level == 0) gu_interrupts++;
    if (level < 2 && displaced[level].sa_handler) {
        if (displaced[level].sa_flags & SA_SIGINFO)
            displaced[level].sa_sigaction(number, info, context);
        else
            displaced[level].sa_handler(number);
    }
    depth--;
}

/* Go in front of the present handler, which still gets every signal. */
EXPORT void gu_count_interrupts(void) {
    struct sigaction action;
    lock();
    if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_sigaction != on_interrupt &&
        action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
        if (action.sa_handler != displaced[0].sa_handler) displaced[1] = displaced[0];
        displaced[0] = action;
        action.sa_sigaction = on_interrupt;
        action.sa_flags |= SA_SIGINFO;
        sigaction(SIGINT, &action, NULL);
    }
    unlock();
}
