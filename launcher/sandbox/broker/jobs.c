#include "sandbox/broker/jobs.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/process.h"

enum {
    STACK_BYTES = 256 * 1024,
    PAUSE_US = 200,
};

typedef struct Job {
    struct Job *older;
    Notification notification;
    Task task;
    pthread_t thread;
    atomic_int interruption; /* the errno to answer with */
    atomic_bool is_done;
} Job;

static void do_nothing(int signal)
{
    (void)signal;
}

static void let_interrupt(int how)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, JOB_SIGNAL);
    pthread_sigmask(how, &interrupt, NULL);
}

static void *run(void *argument)
{
    Job *job = argument;
    const Task *task = &job->task;
    let_interrupt(SIG_UNBLOCK);
    long answer = task->work(&job->notification, task->data);
    let_interrupt(SIG_BLOCK);
    task->release(task->data);
    if (answer == -EINTR) {
        answer = -job->interruption;
    } else if (answer >= 0 && task->answers_with_fd) {
        SCOPED_FD int fd = (int)answer;
        answer = notification_answer_fd(&job->notification, fd, task->close_on_exec);
    }
    notification_answer(&job->notification, answer);
    job->is_done = true;
    return NULL;
}

static void collect(Jobs *jobs)
{
    for (Job **link = &jobs->newest; *link;) {
        Job *job = *link;
        if (!job->is_done) {
            link = &job->older;
            continue;
        }
        pthread_join(job->thread, NULL);
        *link = job->older;
        jobs->count--;
        free(job);
    }
}

long job_start(Jobs *jobs, const Notification *notification, Task task)
{
    collect(jobs);
    sigaction(JOB_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    Job *job = allocate(sizeof *job);
    *job = (Job){jobs->newest, *notification, task, .interruption = EINTR};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool has_begun =
        jobs->count < MAX_JOBS && pthread_create(&job->thread, &attributes, run, job) == 0;
    pthread_attr_destroy(&attributes);
    if (!has_begun) {
        task.release(task.data);
        free(job);
        return -ENOMEM;
    }
    jobs->newest = job;
    jobs->count++;
    return ANSWER_GIVEN;
}

static bool should_interrupt(Job *job)
{
    ProcessStatus status;
    if (!process_status(job->notification.thread, &status) ||
        !notification_is_valid(&job->notification))
        return true;
    if (status.has_own_signal || (status.has_shared_signal && status.threads == 1)) {
        job->interruption = ERESTARTSYS;
        return true;
    }
    /* The kernel prefers the first thread for a signal to the whole process. */
    return status.has_shared_signal && status.process == job->notification.thread;
}

void jobs_tend(Jobs *jobs, void (*note)(void *context, pid_t thread), void *context)
{
    collect(jobs);
    for (Job *job = jobs->newest; job; job = job->older)
        if (should_interrupt(job)) {
            note(context, job->notification.thread);
            pthread_kill(job->thread, JOB_SIGNAL);
        }
}

void jobs_end(Jobs *jobs)
{
    for (collect(jobs); jobs->count; collect(jobs)) {
        for (Job *job = jobs->newest; job; job = job->older)
            pthread_kill(job->thread, JOB_SIGNAL);
        usleep(PAUSE_US);
    }
}
