#include "base/signals.h"

#include <signal.h>
#include <stddef.h>

static void do_nothing(int signal)
{
    (void)signal;
}

/* Unlike an ignored or a blocked signal, a handler does not outlast an exec. */
static void survive(int signal)
{
    struct sigaction before;
    sigaction(signal, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
              &before);
    if (before.sa_handler == SIG_IGN)
        sigaction(signal, &before, NULL);
}

void signals_survive_limits(void)
{
    survive(SIGXFSZ);
    survive(SIGXCPU);
}

void signals_survive_limits_and_pipes(void)
{
    signals_survive_limits();
    survive(SIGPIPE);
}

bool signal_is_job_control(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}
