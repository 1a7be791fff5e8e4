#include "sandbox/protocol/message.h"

#include <sys/param.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/file.h"

#define HEAD_BYTES offsetof(Message, data)

enum {
    LONGEST_PACKET = 64 * 1024
};

/* On the wire a message is its head, these, its data, and its texts; in several packets if need be.
 */
typedef struct {
    size_t whole;
    size_t data;
} Sizes;

/* A text is one of these, and then unless it is NULL its bytes and a NUL. */
enum {
    NO_TEXT = '-',
    HAS_TEXT = '+',
};

static bool send_up_to(int socket, const Message *message, size_t most)
{
    SCOPED(buffer_free) Buffer bytes = {0};
    buffer_add(&bytes, message, HEAD_BYTES);
    buffer_extend(&bytes, sizeof(Sizes));
    buffer_add(&bytes, message->data.data ?: "", message->data.size);
    for_each(text, message->texts) {
        buffer_add(&bytes, &(char){*text ? HAS_TEXT : NO_TEXT}, 1);
        buffer_add(&bytes, *text ?: "", *text ? strlen(*text) + 1 : 0);
    }
    memcpy(bytes.data + HEAD_BYTES, &(Sizes){bytes.size, message->data.size}, sizeof(Sizes));
    errno = EMSGSIZE;
    bool is_sent = bytes.size <= most;
    for (size_t at = 0; is_sent && at < bytes.size; at += LONGEST_PACKET) {
        size_t size = MIN(bytes.size - at, LONGEST_PACKET);
        is_sent = !at && message->fd_count
                      ? send_with_fds(socket, bytes.data, size, message->fds, message->fd_count)
                      : write_all(socket, bytes.data + at, size);
    }
    return is_sent;
}

bool message_offer(int socket, const Message *message)
{
    return send_up_to(socket, message, LONGEST_PACKET);
}

bool message_send(int socket, const Message *message)
{
    if (send_up_to(socket, message, MOST_MESSAGE_BYTES))
        return true;
    int cause = errno;
    shutdown(socket, SHUT_WR);
    errno = cause;
    return false;
}

/* Any other byte in a bool makes the program's behaviour undefined. */
#define ARE_BOOLS(...)                                                                             \
    are_bools((const bool *[]){__VA_ARGS__}, COUNT(((const bool *[]){__VA_ARGS__})))

static bool are_bools(const bool *const *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*(const unsigned char *)fields[i] > 1)
            return false;
    return true;
}

#define IS_TEXT(array) (memchr(array, '\0', sizeof(array)) != NULL)

static bool is_sound_attempt(const Message *message)
{
    const AttemptFacts *it = &message->attempt;
    return it->operation <= OPERATION_SYSCALL && it->protocol <= PROTOCOL_UNIX &&
           ARE_BOOLS(&it->is_allowed, &it->is_harmless, &it->has_peer) &&
           message_text(message, ATTEMPT_TARGET) && message_text(message, ATTEMPT_EXE) &&
           message_text(message, ATTEMPT_LAYER) &&
           (!it->has_peer || it->protocol != PROTOCOL_UNIX ||
            message_text(message, ATTEMPT_PEER_PATH));
}

static bool is_sound_summary(const Summary *it)
{
    return it->limit < REASON_COUNT && it->ending.limit < REASON_COUNT && IS_TEXT(it->left.name) &&
           ARE_BOOLS(&it->has_executed, &it->has_acted, &it->may_have_interrupted, &it->has_ending,
                     &it->ending.has_ended_others, &it->left.was_at_work);
}

static bool is_sound(const Message *message)
{
    const char *first = message_text(message, 0) ?: "";
    const Error *error = &message->error;
    const Launch *launch = &message->launch;
    const Mechanisms *given = &message->mechanisms;
    switch (message->kind) {
    case MESSAGE_FAILED:
    case MESSAGE_NO_NAMESPACES:
    case MESSAGE_NO_EBPF:
        return error->reason && error->reason < REASON_COUNT && IS_TEXT(error->message) &&
               IS_TEXT(error->name);
    case MESSAGE_LAUNCH:
        return IS_TEXT(launch->id.text) && is_reach_id(launch->id.text) &&
               launch->enforcer <= ENFORCER_LANDLOCK &&
               ARE_BOOLS(&launch->skips_ebpf_load, &launch->is_served, &launch->is_resident,
                         &launch->signals.ignores_children);
    case MESSAGE_MECHANISMS:
    case MESSAGE_RELEASE:
        return ARE_BOOLS(&given->uses_ebpf, &given->was_ebpf_refused, &given->controllers.memory,
                         &given->controllers.pids, &given->controllers.cpu);
    case MESSAGE_OPEN_GUARD:
        return message->settings.tools.group_count <= MOST_GROUPS;
    case MESSAGE_PLAN:
        return message->number == PLAN_AS_TOOLS_USER || message->number == PLAN_PRIVILEGED;
    case MESSAGE_ATTEMPT:
    case MESSAGE_CONNECTION:
        return is_sound_attempt(message);
    case MESSAGE_REQUEST:
        return (message->number == OPERATION_READ || message->number == OPERATION_WRITE) &&
               message_text(message, 1);
    case MESSAGE_REQUEST_COUNTS:
        return IS_TEXT(message->counts.error);
    case MESSAGE_ENDED:
    case MESSAGE_TURN:
        return is_sound_summary(&message->summary);
    case MESSAGE_SIGNAL:
    case MESSAGE_GROUP_SIGNAL:
    case MESSAGE_STOPPED:
        return message->number > 0 && message->number < NSIG;
    case MESSAGE_CLEAR_AWAY:
    case MESSAGE_CLEAR_ABANDONED:
    case MESSAGE_REMOVE_SCRATCH:
    case MESSAGE_SPARE_RING:
        return is_reach_id(first);
    case MESSAGE_OPEN_SECRET:
    case MESSAGE_OPEN_SETTINGS:
    case MESSAGE_RESOLVE:
        return *first == '/';
    case MESSAGE_MAKE_SIDE_FILE:
    case MESSAGE_REMOVE_SIDE_FILES:
        return *first == '/' && !strstr(first, "/../");
    default:
        return message->kind < MESSAGE_KINDS;
    }
}

static bool take_texts(Message *message, const char *at, const char *end)
{
    while (at < end) {
        const char *text = *at++ == HAS_TEXT ? at : NULL;
        if (text && !memchr(text, '\0', (size_t)(end - text)))
            return false;
        list_add(&message->arena, &message->texts, text);
        at += text ? strlen(text) + 1 : 0;
    }
    return true;
}

bool message_receive(int socket, Message *message)
{
    static char packet[LONGEST_PACKET];
    const size_t start = HEAD_BYTES + sizeof(Sizes);
    *message = (Message){.fd_count = MOST_PASSED_FDS};
    ssize_t got = receive_up_to(socket, packet, sizeof packet, message->fds, MOST_PASSED_FDS);
    while (message->fd_count && message->fds[message->fd_count - 1] < 0)
        message->fd_count--;
    Sizes sizes;
    memcpy(&sizes, packet + HEAD_BYTES, sizeof sizes);
    if (got < (ssize_t)start || (size_t)got != MIN(sizes.whole, LONGEST_PACKET) ||
        sizes.whole > MOST_MESSAGE_BYTES || sizes.data > sizes.whole - start)
        return false;
    char *bytes = memcpy(arena_alloc(&message->arena, sizes.whole + 1), packet, (size_t)got);
    for (size_t at = (size_t)got; at < sizes.whole; at += LONGEST_PACKET)
        if (!receive_with_fds(socket, bytes + at, MIN(sizes.whole - at, LONGEST_PACKET), NULL, 0))
            return false;
    memcpy(message, bytes, HEAD_BYTES);
    message->data = (Bytes){bytes + start, sizes.data};
    return take_texts(message, bytes + start + sizes.data, bytes + sizes.whole) &&
           is_sound(message);
}

void message_free(Message *message)
{
    while (message->fd_count)
        close_fd(&message->fds[--message->fd_count]);
    arena_free(&message->arena);
    message->data = (Bytes){0};
    message->texts = (Strings){0};
}

const char *message_text(const Message *message, size_t index)
{
    return index < message->texts.count ? message->texts.items[index] : NULL;
}

bool message_resolved(const Message *reply, Arena *arena, Resolved *file)
{
    if (!message_text(reply, 0))
        return false;
    *file = (Resolved){arena_copy(arena, message_text(reply, 0)), reply->number,
                       reply->resolved.status};
    for (size_t i = 1; message_text(reply, i); i++)
        list_add(arena, i <= reply->resolved.link_count ? &file->links : &file->spellings,
                 arena_copy(arena, message_text(reply, i)));
    return true;
}

void message_add_fd(Message *message, int fd)
{
    if (fd >= 0)
        message->fds[message->fd_count++] = fd;
}

int message_take_fd(Message *message, size_t index)
{
    return index < message->fd_count ? take_fd(&message->fds[index]) : -1;
}

bool message_ask(int socket, Message *message)
{
    SCOPED_FD int own = -1;
    SCOPED_FD int theirs = passing_pair(&own);
    Message request = *message;
    *message = (Message){MESSAGE_FAILED};
    message_add_fd(&request, theirs);
    bool is_sent = theirs >= 0 && message_offer(socket, &request);
    close_fd(&theirs);
    return is_sent && message_receive(own, message);
}
