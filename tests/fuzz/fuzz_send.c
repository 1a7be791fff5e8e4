/* What the broker sends for the tool has to arrive as if the tool had sent it. The tool sends each
 * input twice, by itself and through the broker, each time on a socket pair of this target's. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "support.h"
#include "tool.h"

enum {
    PIECES = 4,
    MESSAGES = 2,
    BODY_BYTES = 1024,
    FIRST_FILE = 3, /* the tool has files of its own under numbers that the broker uses too */
    FILES = 8,
    DIRECT_FD = NOTIFIED_FD - 1,
    FIRST_SOCKET = 50,
    WILD = 0xff00, /* a size from here on stands for one near the top of its range */
};

/* The input starts with this. The rest is the body, in which pieces and controls lie by offset. */
typedef struct {
    uint8_t type;
    uint8_t batch; /* sendmmsg's count, or 0 for sendmsg */
    uint16_t unused;
    uint32_t flags;
    struct {
        uint16_t piece_count;
        uint16_t name_size;
        uint16_t control[2];
        uint16_t pieces[PIECES][2];
    } messages[MESSAGES];
} Header;

typedef struct {
    long answer;
    unsigned lengths[MESSAGES];
} SendResult;

typedef struct {
    size_t type;
    int count; /* 0 for sendmsg */
    unsigned flags;
    SendResult direct;
    SendResult brokered;
    struct mmsghdr messages[MESSAGES];
    struct iovec pieces[MESSAGES][PIECES];
    char body[BODY_BYTES]; /* last, so that a piece can run into memory that is missing */
} Shared;

static const int TYPES[] = {SOCK_DGRAM, SOCK_SEQPACKET, SOCK_STREAM};
static int pairs[COUNT(TYPES)][2][2]; /* by type, direct or brokered, and sending or receiving */
static Shared *shared;
static bool was_refused;

/* The linker puts this in the place of the recording of a refusal. */
long note_refusal(PendingSyscall *pending, int error,
                  const char *advice) __asm__("__wrap_refuse_syscall");
long note_refusal(PendingSyscall *pending, int error, const char *advice)
{
    expect(pending && equal(advice, ADVICE_ROUTING));
    was_refused = true;
    return -error;
}

static int socket_of_tool(size_t type, int way)
{
    return FIRST_SOCKET + 2 * (int)type + way;
}

static void furnish_tool(void)
{
    for (size_t type = 0; type < COUNT(TYPES); type++)
        for (int way = 0; way < 2; way++)
            expect(dup2(pairs[type][way][0], socket_of_tool(type, way)) >= 0);
    close_range(FIRST_FILE, DIRECT_FD, 0);
    for (int fd = FIRST_FILE; fd < FIRST_FILE + FILES; fd++)
        expect(memfd_create("tool", 0) == fd);
}

static SendResult send_on(int fd)
{
    struct mmsghdr *messages = shared->messages;
    SendResult sent = {answer_from(
        !shared->count ? syscall(SYS_sendmsg, fd, messages, shared->flags)
                       : syscall(SYS_sendmmsg, fd, messages, shared->count, shared->flags))};
    for (size_t i = 0; i < MESSAGES; i++) {
        sent.lengths[i] = messages[i].msg_len;
        messages[i].msg_len = 0;
    }
    return sent;
}

static void send_twice(void)
{
    expect(dup2(socket_of_tool(shared->type, 0), DIRECT_FD) >= 0);
    expect(dup2(socket_of_tool(shared->type, 1), NOTIFIED_FD) >= 0);
    shared->direct = send_on(DIRECT_FD);
    shared->brokered = send_on(NOTIFIED_FD);
}

static void make_pairs(void)
{
    for (size_t type = 0; type < COUNT(TYPES); type++)
        for (int way = 0; way < 2; way++) {
            int *ends = pairs[type][way];
            expect(socketpair(AF_UNIX, TYPES[type] | SOCK_NONBLOCK, 0, ends) == 0);
            expect(setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0);
        }
    shared = tool_shared_memory(sizeof *shared);
    tool_start(furnish_tool, send_twice);
}

static size_t size_from(uint16_t number, size_t most)
{
    return number >= WILD ? SIZE_MAX >> (number % 64) : number % (most + 1);
}

static struct iovec piece_from(const uint16_t *numbers)
{
    return (struct iovec){shared->body + numbers[0] % BODY_BYTES,
                          size_from(numbers[1], BODY_BYTES)};
}

/* No message has an address, so nothing can go to another socket than the pair's. */
static void lay_out(Bytes input)
{
    Header header = {0};
    size_t taken = MIN(input.size, sizeof header);
    memcpy(&header, input.data, taken);
    *shared = (Shared){
        .type = header.type % COUNT(TYPES),
        .count = header.batch % (MESSAGES + 1),
        /* Urgent data would be left for the next input to find. */
        .flags = header.flags & ~(unsigned)MSG_OOB,
    };
    if (TYPES[shared->type] == SOCK_STREAM) /* of which the broker sends only the first message */
        shared->count = MIN(shared->count, 1);
    memcpy(shared->body, input.data + taken, MIN(input.size - taken, BODY_BYTES));
    for (size_t i = 0; i < MESSAGES; i++) {
        for (size_t piece = 0; piece < PIECES; piece++)
            shared->pieces[i][piece] = piece_from(header.messages[i].pieces[piece]);
        struct iovec control = piece_from(header.messages[i].control);
        size_t count = size_from(header.messages[i].piece_count, PIECES);
        shared->messages[i].msg_hdr = (struct msghdr){
            .msg_namelen = header.messages[i].name_size,
            .msg_iov = shared->pieces[i],
            .msg_iovlen = count > IOV_MAX ? count : MIN(count, PIECES),
            .msg_control = control.iov_base,
            .msg_controllen = control.iov_len,
        };
    }
}

static void add_files(Buffer *arrived, const struct cmsghdr *control)
{
    for (size_t at = 0; CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
        SCOPED_FD int fd = *(const int *)(CMSG_DATA(control) + at);
        struct stat status;
        expect(fstat(fd, &status) == 0);
        buffer_add_line(arrived, "file %ju %ju", (uintmax_t)status.st_dev,
                        (uintmax_t)status.st_ino);
    }
}

/* Adds each message's bytes and files to `arrived`, and returns how many messages there were. */
static long receive_all(int way, Buffer *arrived)
{
    for (long count = 0;; count++) {
        char data[PIECES * BODY_BYTES];
        _Alignas(struct cmsghdr) char controls[2 * BODY_BYTES];
        struct msghdr header = {.msg_iov = &(struct iovec){data, sizeof data},
                                .msg_iovlen = 1,
                                .msg_control = controls,
                                .msg_controllen = sizeof controls};
        ssize_t size = recvmsg(pairs[shared->type][way][1], &header, MSG_CMSG_CLOEXEC);
        if (size < 0)
            return count;
        buffer_add_line(arrived, "%zd bytes", size);
        buffer_add(arrived, data, (size_t)size);
        for (struct cmsghdr *one = CMSG_FIRSTHDR(&header); one; one = CMSG_NXTHDR(&header, one))
            if (one->cmsg_type == SCM_RIGHTS)
                add_files(arrived, one);
            else if (way) /* whoever the tool claims to be */
                expect(((struct ucred *)CMSG_DATA(one))->pid == getpid());
    }
}

/* The broker puts its own in their place, so it sends what the kernel may refuse. */
static bool may_hold_credentials(void)
{
    static const int KIND[] = {SOL_SOCKET, SCM_CREDENTIALS};
    return memmem(shared->body, BODY_BYTES, KIND, sizeof KIND);
}

void fuzz(Arena *arena, Bytes input)
{
    (void)arena;
    if (!shared)
        make_pairs();
    lay_out(input);
    was_refused = false;
    tool_take_turn(handle_send);

    SCOPED(buffer_free) Buffer direct = {0};
    SCOPED(buffer_free) Buffer brokered = {0};
    receive_all(0, &direct);
    long arrived = receive_all(1, &brokered);
    long answer = shared->brokered.answer;
    expect(arrived <= (answer < 0 ? 0 : !shared->count ? 1 : answer));
    /* Of two faults in one message, either may be the one that is named. */
    if (answer < 0 && shared->direct.answer < 0)
        return;
    if (answer != shared->direct.answer) {
        expect(answer < shared->direct.answer ? was_refused : may_hold_credentials());
        return;
    }
    expect(
        !memcmp(shared->direct.lengths, shared->brokered.lengths, sizeof shared->direct.lengths));
    expect(direct.size == brokered.size);
    expect(!memcmp(buffer_text(&direct), buffer_text(&brokered), direct.size));
}
