#include "sandbox/broker/notification.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/process.h"

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "Reach runs on x86-64 and AArch64"
#endif

#define X32_BIT 0x40000000
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64) /* Linux 6.6 */
#define SYNC_WAKE_UP 1UL

enum {
    SMALLEST_PAGE = 4096,
    USUAL_PATH = 256,
};

void notification_prepare(int listener)
{
    ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP);
}

bool notification_receive(int listener, Notification *notification)
{
    struct seccomp_notif raw = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &raw) < 0)
        return false;
    *notification = (Notification){listener, raw.id, (pid_t)raw.pid, raw.data.nr, raw.data.arch};
    notification->is_native = raw.data.arch == NATIVE_ARCHITECTURE && raw.data.nr < X32_BIT;
    notification->call = notification->is_native ? syscall_find(raw.data.nr) : NULL;
    memcpy(notification->arguments, raw.data.args, sizeof notification->arguments);
    return true;
}

Notification notification_of_syscall(pid_t thread, int number)
{
    return (Notification){
        -1, 0, thread, number, NATIVE_ARCHITECTURE, true, .call = syscall_find(number)};
}

bool notification_is_valid(const Notification *notification)
{
    return TEMP_FAILURE_RETRY(
               ioctl(notification->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notification->id)) == 0;
}

bool notification_has(const Notification *notification, char letter)
{
    return strchr(notification->call->shape, letter);
}

uint64_t notification_value(const Notification *notification, char letter)
{
    const char *found = strchr(notification->call->shape, letter);
    return found ? notification->arguments[found - notification->call->shape] : 0;
}

int notification_int(const Notification *notification, char letter)
{
    return (int)notification_value(notification, letter);
}

unsigned notification_flags(const Notification *notification)
{
    return (unsigned)notification_value(notification, 'f') | notification->call->implied_flags;
}

static int copied(ssize_t count, size_t size)
{
    if (count < 0 && errno != EFAULT)
        return -EPERM;
    return count >= 0 && (size_t)count == size ? 0 : -EFAULT;
}

int notification_read(const Notification *notification, uint64_t address, void *data, size_t size)
{
    struct iovec here = {data, size};
    struct iovec there = {(void *)(uintptr_t)address, size};
    return copied(process_vm_readv(notification->thread, &here, 1, &there, 1, 0), size);
}

/* In pieces, since the page after the string's end may be missing. */
int notification_read_string(const Notification *notification, uint64_t address, char *text,
                             size_t capacity)
{
    for (size_t done = 0, size; done < capacity; done += size) {
        size = MIN(SMALLEST_PAGE - (address + done) % SMALLEST_PAGE, capacity - done);
        size = done ? size : MIN(size, USUAL_PATH);
        int fault = notification_read(notification, address + done, text + done, size);
        if (fault || memchr(text + done, '\0', size))
            return fault;
    }
    return -ENAMETOOLONG;
}

int notification_write(const Notification *notification, uint64_t address, const void *data,
                       size_t size)
{
    struct iovec here = {(void *)data, size};
    struct iovec there = {(void *)(uintptr_t)address, size};
    if (!notification_is_valid(notification))
        return -ESRCH;
    return copied(process_vm_writev(notification->thread, &here, 1, &there, 1, 0), size);
}

bool notification_answer(const Notification *notification, long answer)
{
    struct seccomp_notif_resp response = {.id = notification->id};
    if (answer == ANSWER_GIVEN)
        return true;
    if (answer == ANSWER_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (answer < 0)
        response.error = (int)answer;
    else
        response.val = answer;
    return TEMP_FAILURE_RETRY(ioctl(notification->listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) ==
               0 ||
           errno == ENOENT || errno == EINPROGRESS;
}

/* From the top, where the first look nearly always finds a free number. */
bool notification_has_room(const Notification *notification, unsigned count)
{
    struct rlimit limit;
    struct stat status;
    if (prlimit(notification->thread, RLIMIT_NOFILE, NULL, &limit) < 0)
        return true;
    for (int fd = (int)MIN(limit.rlim_cur, INT_MAX); count && fd-- > 0;)
        count -= lstat(proc_path(notification->thread, "fd/%d", fd).text, &status) < 0;
    return !count;
}

static int add_fd(const Notification *notification, int fd, bool close_on_exec, unsigned flags,
                  int number)
{
    struct seccomp_notif_addfd request = {
        .id = notification->id,
        .flags = flags,
        .srcfd = (unsigned)fd,
        .newfd = (unsigned)number,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    return (int)answer_from(ioctl(notification->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
}

long notification_answer_fd(const Notification *notification, int fd, bool close_on_exec)
{
    int result = add_fd(notification, fd, close_on_exec, SECCOMP_ADDFD_FLAG_SEND, 0);
    return result < 0 ? result : ANSWER_GIVEN;
}

int notification_add_fd(const Notification *notification, int fd, bool close_on_exec)
{
    return add_fd(notification, fd, close_on_exec, 0, 0);
}

int notification_replace_fd(const Notification *notification, int number, int fd)
{
    int result = add_fd(notification, fd, true, SECCOMP_ADDFD_FLAG_SETFD, number);
    return result < 0 ? result : 0;
}
