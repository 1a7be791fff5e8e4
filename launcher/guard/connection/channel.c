#include "guard/connection/channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/units.h"

#define READ_BYTES (64 * KIB)
#define LARGEST_IDLE_BUFFER MIB

/* As read() and write() have it. */
static ssize_t tls_result(const Channel *channel, int result)
{
    int cause = result > 0 ? SSL_ERROR_NONE : SSL_get_error(channel->tls, result);
    ERR_clear_error();
    errno = cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE ? EAGAIN
            : cause == SSL_ERROR_ZERO_RETURN || errno == EPIPE            ? EPIPE
                                                                          : ECONNRESET;
    return result > 0 ? result : -1;
}

static void forget_start(Buffer *buffer, size_t *used)
{
    if (*used == buffer->size && buffer->capacity > LARGEST_IDLE_BUFFER)
        buffer_free(buffer);
    else if (*used >= buffer->size - *used)
        buffer_drop(buffer, *used);
    else
        return;
    *used = 0;
}

/* Each SSL_read gives one record. */
static ssize_t read_records(Channel *channel, char *room)
{
    ssize_t size = 0;
    ssize_t got;
    errno = 0;
    do
        got = tls_result(channel, SSL_read(channel->tls, room + size, (int)READ_BYTES - (int)size));
    while (got > 0 && (size += got) < (ssize_t)READ_BYTES && SSL_has_pending(channel->tls));
    channel->awaits_record = got < 0 && errno == EAGAIN;
    channel->has_ended = got < 0 && errno != EAGAIN;
    return size;
}

bool channel_read(Channel *channel)
{
    forget_start(&channel->in, &channel->taken);
    size_t before = channel->in.size;
    char *room = buffer_extend(&channel->in, READ_BYTES);
    ssize_t got = channel->tls ? read_records(channel, room) : read(channel->fd, room, READ_BYTES);
    if (!channel->tls)
        channel->has_ended = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    channel->is_cut |= channel->has_ended && (got < 0 || channel->tls) && errno != EPIPE;
    buffer_cut(&channel->in, before + (size_t)(got > 0 ? got : 0));
    return got > 0 || channel->has_ended;
}

void channel_write(Channel *channel)
{
    while (channel_backlog(channel) && !channel->is_broken) {
        const char *data = channel->out.data + channel->sent;
        size_t size = channel_backlog(channel);
        ssize_t put = channel->tls ? tls_result(channel, SSL_write(channel->tls, data, (int)size))
                                   : write(channel->fd, data, size);
        if (put < 0 && errno == EAGAIN)
            break;
        channel->sent += (size_t)(put > 0 ? put : 0);
        channel->is_broken = put < 0 && errno != EINTR;
        channel->is_cut |= put < 0 && errno == ECONNRESET;
    }
    if (channel->is_broken)
        channel->sent = channel->out.size;
    forget_start(&channel->out, &channel->sent);
}

bool channel_has_pending(const Channel *channel)
{
    return channel->tls && !channel->awaits_record && SSL_has_pending(channel->tls);
}

void channel_flush(Channel *channel)
{
    for (channel_write(channel); channel_backlog(channel); channel_write(channel))
        poll(&(struct pollfd){channel->fd, POLLOUT}, 1, -1);
}

void channel_resets(const Channel *channel, bool resets)
{
    setsockopt(channel->fd, SOL_SOCKET, SO_LINGER, &(struct linger){resets}, sizeof(struct linger));
}

void channel_close(Channel *channel)
{
    if (channel->is_cut)
        channel_resets(channel, true);
    else if (channel->tls && !channel->is_broken)
        tls_result(channel, SSL_shutdown(channel->tls));
    if (channel->tls)
        SSL_free(channel->tls);
    close_fd(&channel->fd);
    buffer_free(&channel->in);
    buffer_free(&channel->out);
    *channel = (Channel){-1, .has_ended = true, .is_broken = true};
}
