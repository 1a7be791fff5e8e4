/* Makes the launcher as transparent to signals and job control as an exec would be. */
#pragma once

#include <sys/signalfd.h>

#include "base/link.h"
#include "base/signals.h"
#include "sandbox/protocol/message.h"

/* From here on a signal no longer ends the launcher, but waits to be passed on. */
void signals_block(CallerSignals *caller);
void signals_restore(const CallerSignals *caller);

bool signal_went_to_group(const struct signalfd_siginfo *arrived);
/* The SIGPIPE or SIGXFSZ of this process's own write, or the SIGXCPU of its own time. */
bool signal_is_own_doing(const struct signalfd_siginfo *arrived);
/* Lets a signal that is blocked stop this process. */
void signal_stop_self(int signal);

typedef struct {
    int fd;
    int channel;        /* to the supervisor */
    bool had_terminal;  /* the launcher's group began in the foreground */
    bool wants_to_stop; /* the launcher has been told to */
    bool has_passed_ending;
    bool caller_wants_end; /* it has said so over its link */
    int tool_stopped_by;
} Relay;

bool relay_open(Relay *relay, int channel);
/* Passes on what has arrived. */
void relay_forward(Relay *relay);
void relay_from_link(Relay *relay, Link *link);
void relay_tool_stopped(Relay *relay, int signal);
/* Stops the launcher, if the tool has stopped and a shell should see that. */
void relay_stop_with_tool(Relay *relay);
/* Takes the terminal back from a process group of the tool's that has gone. */
void relay_close(Relay *relay);
