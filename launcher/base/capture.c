#include "base/capture.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>

enum {
    BLOCK_BYTES = 64 * 1024,
    MOST_BLOCKS_IN_A_PIPE = 1024,
};

int capture_open(Capture *capture)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    capture->fd = ends[0];
    if (fcntl(capture->fd, F_SETFL, O_NONBLOCK) < 0)
        close_fd(&ends[1]);
    return ends[1];
}

void capture_take(Capture *capture, size_t size, Buffer *to)
{
    buffer_add(to, capture->kept.data, size);
    buffer_drop(&capture->kept, size);
    capture->taken += size;
}

void capture_send(Capture *capture, int fd, const Buffer *bytes)
{
    capture->outlet = fd;
    if (!capture->failure)
        buffer_add(&capture->due, bytes->data, bytes->size);
}

static void count_from(Capture *capture, size_t earlier_size)
{
    size_t added = capture->kept.size - earlier_size;
    size_t copied = MIN(added, capture->copy_limit - capture->copy.size);
    if (copied)
        buffer_add(&capture->copy, capture->kept.data + earlier_size, copied);
    capture->total += added;
    if (capture->onward >= 0)
        capture_send(capture, capture->onward, &capture->kept);
    buffer_cut(&capture->kept, capture->onward < 0 ? capture->limit : 0);
}

bool capture_read(Capture *capture)
{
    static char block[BLOCK_BYTES]; /* on the stack, each call would fill all of it first */
    ssize_t got = capture->fd < 0 ? 0 : read(capture->fd, block, sizeof block);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        close_fd(&capture->fd);
    if (got <= 0)
        return false;
    size_t earlier_size = capture->kept.size;
    scrub_more(&capture->scrub, block, (size_t)got, &capture->kept);
    count_from(capture, earlier_size);
    return true;
}

bool capture_overflows(const Capture *capture)
{
    return capture->onward < 0 && capture->total - capture->taken > capture->limit;
}

bool capture_has_backlog(const Capture *capture)
{
    return capture->due.size;
}

struct pollfd capture_wish(const Capture *capture)
{
    return capture_has_backlog(capture) ? (struct pollfd){capture->outlet, POLLOUT}
                                        : (struct pollfd){capture->fd, POLLIN};
}

/* Poll promises room for no more than PIPE_BUF. Where the reader has gone, the writer of a stream
 * that is not gathered finds its own pipe closed, as it would have with nothing in between. */
static void pass_on(Capture *capture)
{
    size_t left = capture->due.size - capture->passed;
    ssize_t put = write(capture->outlet, capture->due.data + capture->passed, MIN(left, PIPE_BUF));
    if (put < 0 && errno != EAGAIN && errno != EINTR)
        capture->failure = errno;
    if (capture->failure && capture->onward >= 0)
        close_fd(&capture->fd);
    capture->passed += capture->failure ? left : (size_t)MAX(put, 0);
    if (capture->passed == capture->due.size)
        buffer_cut(&capture->due, capture->passed = 0);
}

void capture_advance(Capture *capture)
{
    if (capture_has_backlog(capture))
        pass_on(capture);
    else
        capture_read(capture);
}

/* Bounded, since a declared peer may have been passed the writing end. */
void capture_finish(Capture *capture)
{
    for (int i = 0; i < MOST_BLOCKS_IN_A_PIPE && capture_read(capture); i++)
        continue;
    close_fd(&capture->fd);
    size_t earlier_size = capture->kept.size;
    scrub_end(&capture->scrub, &capture->kept);
    count_from(capture, earlier_size);
    buffer_drop(&capture->due, capture->passed);
    capture->passed = 0;
}

void capture_free(Capture *capture)
{
    close_fd(&capture->fd);
    scrub_end(&capture->scrub, &capture->kept);
    buffer_free(&capture->kept);
    buffer_free(&capture->due);
    buffer_free(&capture->copy);
    *capture = NO_CAPTURE;
}
