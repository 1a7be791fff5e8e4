#include "broker/notice.h"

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

void notice_prepare(int listener)
{
    ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP);
}

bool notice_receive(int listener, Notice *notice)
{
    struct seccomp_notif raw = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &raw) < 0)
        return false;
    *notice = (Notice){listener, raw.id, (pid_t)raw.pid, raw.data.nr, raw.data.arch};
    notice->is_native = raw.data.arch == NATIVE_ARCHITECTURE && raw.data.nr < X32_BIT;
    notice->call = notice->is_native ? syscall_find(raw.data.nr) : NULL;
    memcpy(notice->arguments, raw.data.args, sizeof notice->arguments);
    return true;
}

Notice notice_of_syscall(pid_t thread, int number)
{
    return (Notice){-1, 0, thread, number, NATIVE_ARCHITECTURE, true, .call = syscall_find(number)};
}

bool notice_is_valid(const Notice *notice)
{
    return TEMP_FAILURE_RETRY(ioctl(notice->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice->id)) ==
           0;
}

bool notice_has(const Notice *notice, char letter)
{
    return strchr(notice->call->shape, letter);
}

uint64_t notice_value(const Notice *notice, char letter)
{
    const char *found = strchr(notice->call->shape, letter);
    return found ? notice->arguments[found - notice->call->shape] : 0;
}

int notice_int(const Notice *notice, char letter)
{
    return (int)notice_value(notice, letter);
}

unsigned notice_flags(const Notice *notice)
{
    return (unsigned)notice_value(notice, 'f') | notice->call->implied_flags;
}

static int copied(ssize_t count, size_t size)
{
    if (count < 0 && errno != EFAULT)
        return -EPERM;
    return count >= 0 && (size_t)count == size ? 0 : -EFAULT;
}

int notice_read(const Notice *notice, uint64_t address, void *data, size_t size)
{
    struct iovec here = {data, size};
    struct iovec there = {(void *)(uintptr_t)address, size};
    return copied(process_vm_readv(notice->thread, &here, 1, &there, 1, 0), size);
}

/* In pieces, since the page after the string's end may be missing. */
int notice_read_string(const Notice *notice, uint64_t address, char *text, size_t capacity)
{
    for (size_t done = 0, size; done < capacity; done += size) {
        size = MIN(SMALLEST_PAGE - (address + done) % SMALLEST_PAGE, capacity - done);
        size = done ? size : MIN(size, USUAL_PATH);
        int fault = notice_read(notice, address + done, text + done, size);
        if (fault || memchr(text + done, '\0', size))
            return fault;
    }
    return -ENAMETOOLONG;
}

int notice_write(const Notice *notice, uint64_t address, const void *data, size_t size)
{
    struct iovec here = {(void *)data, size};
    struct iovec there = {(void *)(uintptr_t)address, size};
    if (!notice_is_valid(notice))
        return -ESRCH;
    return copied(process_vm_writev(notice->thread, &here, 1, &there, 1, 0), size);
}

bool notice_answer(const Notice *notice, long answer)
{
    struct seccomp_notif_resp response = {.id = notice->id};
    if (answer == ANSWER_GIVEN)
        return true;
    if (answer == ANSWER_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (answer < 0)
        response.error = (int)answer;
    else
        response.val = answer;
    return TEMP_FAILURE_RETRY(ioctl(notice->listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) == 0 ||
           errno == ENOENT || errno == EINPROGRESS;
}

/* From the top, where the first look nearly always finds a free number. */
bool notice_has_room(const Notice *notice, unsigned count)
{
    struct rlimit limit;
    struct stat status;
    if (prlimit(notice->thread, RLIMIT_NOFILE, NULL, &limit) < 0)
        return true;
    for (int fd = (int)MIN(limit.rlim_cur, INT_MAX); count && fd-- > 0;)
        count -= lstat(proc_path(notice->thread, "fd/%d", fd).text, &status) < 0;
    return !count;
}

static int add_fd(const Notice *notice, int fd, bool close_on_exec, unsigned flags)
{
    struct seccomp_notif_addfd request = {
        .id = notice->id,
        .flags = flags,
        .srcfd = (unsigned)fd,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    return (int)answer_from(ioctl(notice->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
}

long notice_answer_fd(const Notice *notice, int fd, bool close_on_exec)
{
    int result = add_fd(notice, fd, close_on_exec, SECCOMP_ADDFD_FLAG_SEND);
    return result < 0 ? result : ANSWER_GIVEN;
}

int notice_add_fd(const Notice *notice, int fd, bool close_on_exec)
{
    return add_fd(notice, fd, close_on_exec, 0);
}
