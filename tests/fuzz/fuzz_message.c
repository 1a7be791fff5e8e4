/* A message from one of Reach's own processes, which may have been taken over. */
#include <fcntl.h>
#include <sys/param.h>

#include "sandbox/protocol/message.h"
#include "support.h"

#define HEAD_BYTES offsetof(Message, data)

enum {
    MOST_SENT_BYTES = 60 * 1024 /* a whole packet would have the receiver wait for the next */
};

static int sender;
static int receiver = -1;

static int lowest_free_fd(void)
{
    SCOPED_FD int fd = fcntl(sender, F_DUPFD_CLOEXEC, 0);
    return fd;
}

/* What its readers take for granted. */
static void expect_usable(const Message *message)
{
    expect(message->kind < MESSAGE_KINDS);
    if (message->kind == MESSAGE_FAILED)
        expect(message->error.reason < REASON_COUNT &&
               strlen(message->error.message) < sizeof message->error.message);
    if (message->kind == MESSAGE_LAUNCH)
        expect(!strchr(message->launch.id.text, '/'));
    if (message->kind == MESSAGE_CLEAR_AWAY || message->kind == MESSAGE_REMOVE_SCRATCH)
        expect(!strchr(message_text(message, 0), '/'));
    if (message->kind == MESSAGE_OPEN_SECRET)
        expect(*message_text(message, 0) == '/');
    if (message->kind == MESSAGE_ATTEMPT)
        expect(message_text(message, ATTEMPT_TARGET) && message_text(message, ATTEMPT_LAYER));
}

static void expect_same_again(const Message *message)
{
    SCOPED(message_free) Message again = {0};
    expect(message_offer(sender, message) && message_receive(receiver, &again));
    expect(!memcmp((const char *)&again, (const char *)message, HEAD_BYTES));
    expect(again.fd_count == message->fd_count && again.texts.count == message->texts.count);
    expect(again.data.size == message->data.size &&
           !memcmp(again.data.data, message->data.data, again.data.size));
    for (size_t i = 0; i < again.texts.count; i++) {
        const char *text = message_text(message, i);
        expect(text ? equal(text, message_text(&again, i)) : !message_text(&again, i));
    }
}

static void try_bytes(const char *data, size_t size, size_t fd_count)
{
    int free_fd = lowest_free_fd();
    int fds[MOST_PASSED_FDS];
    for (size_t i = 0; i < fd_count; i++)
        fds[i] = STDERR_FILENO;
    expect(send_with_fds(sender, data, MIN(size, MOST_SENT_BYTES), fds, fd_count));
    Message message;
    if (message_receive(receiver, &message)) {
        expect(message.fd_count == fd_count);
        expect_usable(&message);
        expect_same_again(&message);
    }
    message_free(&message);
    expect(lowest_free_fd() == free_fd);
}

/* Besides the input as it is, one that is easier to get right: a byte for the kind and one for the
 * count of descriptors and data, then a line for the head's start, and then the data and texts. */
void fuzz(Arena *arena, Bytes input)
{
    if (receiver < 0)
        receiver = passing_pair(&sender);
    try_bytes(input.data, input.size, 0);
    if (input.size < 2)
        return;
    MessageKind kind = (unsigned char)input.data[0];
    size_t fd_count = (unsigned char)input.data[1] % (MOST_PASSED_FDS + 1);
    Bytes texts = {input.data + 2, input.size - 2};
    Bytes start = take_first_line(&texts);
    size_t sizes[2] = {HEAD_BYTES + sizeof sizes + texts.size, (unsigned char)input.data[1] / 16};
    char *whole = arena_alloc(arena, sizes[0]);
    memcpy(whole, &kind, sizeof kind);
    memcpy(whole + sizeof kind, start.data, MIN(start.size, HEAD_BYTES - sizeof kind));
    memcpy(mempcpy(whole + HEAD_BYTES, sizes, sizeof sizes), texts.data, texts.size);
    try_bytes(whole, sizes[0], fd_count);
}
