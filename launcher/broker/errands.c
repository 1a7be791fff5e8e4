#include "broker/errands.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/process.h"

enum {
    STACK_BYTES = 256 * 1024,
    PAUSE_US = 200,
};

typedef struct Errand {
    struct Errand *older;
    Notice notice;
    Task task;
    pthread_t thread;
    atomic_int interruption; /* the errno to answer with */
    atomic_bool is_done;
} Errand;

static void do_nothing(int signal)
{
    (void)signal;
}

static void let_interrupt(int how)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, ERRAND_SIGNAL);
    pthread_sigmask(how, &interrupt, NULL);
}

static void *run(void *argument)
{
    Errand *errand = argument;
    const Task *task = &errand->task;
    let_interrupt(SIG_UNBLOCK);
    long answer = task->work(&errand->notice, task->data);
    let_interrupt(SIG_BLOCK);
    task->release(task->data);
    if (answer == -EINTR) {
        answer = -errand->interruption;
    } else if (answer >= 0 && task->answers_with_fd) {
        SCOPED_FD int fd = (int)answer;
        answer = notice_answer_fd(&errand->notice, fd, task->close_on_exec);
    }
    notice_answer(&errand->notice, answer);
    errand->is_done = true;
    return NULL;
}

static void collect(Errands *errands)
{
    for (Errand **link = &errands->newest; *link;) {
        Errand *errand = *link;
        if (!errand->is_done) {
            link = &errand->older;
            continue;
        }
        pthread_join(errand->thread, NULL);
        *link = errand->older;
        errands->count--;
        free(errand);
    }
}

long errand_start(Errands *errands, const Notice *notice, Task task)
{
    collect(errands);
    sigaction(ERRAND_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    Errand *errand = allocate(sizeof *errand);
    *errand = (Errand){errands->newest, *notice, task, .interruption = EINTR};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool has_begun = errands->count < MAX_ERRANDS &&
                     pthread_create(&errand->thread, &attributes, run, errand) == 0;
    pthread_attr_destroy(&attributes);
    if (!has_begun) {
        task.release(task.data);
        free(errand);
        return -ENOMEM;
    }
    errands->newest = errand;
    errands->count++;
    return ANSWER_GIVEN;
}

static bool should_interrupt(Errand *errand)
{
    ProcessStatus status;
    if (!process_status(errand->notice.thread, &status) || !notice_is_valid(&errand->notice))
        return true;
    if (status.has_own_signal || (status.has_shared_signal && status.threads == 1)) {
        errand->interruption = ERESTARTSYS;
        return true;
    }
    /* The kernel prefers the first thread for a signal to the whole process. */
    return status.has_shared_signal && status.process == errand->notice.thread;
}

void errands_tend(Errands *errands, void (*note)(void *context, pid_t thread), void *context)
{
    collect(errands);
    for (Errand *errand = errands->newest; errand; errand = errand->older)
        if (should_interrupt(errand)) {
            note(context, errand->notice.thread);
            pthread_kill(errand->thread, ERRAND_SIGNAL);
        }
}

void errands_end(Errands *errands)
{
    for (collect(errands); errands->count; collect(errands)) {
        for (Errand *errand = errands->newest; errand; errand = errand->older)
            pthread_kill(errand->thread, ERRAND_SIGNAL);
        usleep(PAUSE_US);
    }
}
