/* The paths of the current syscall as the tool typed them, each from the tool's root. They serve
 * the record alone, since another thread can change them. */
#pragma once

#include "bpf/abstract.h"

static __always_inline SyscallShape current_shape(void)
{
    __u64 number = current_syscall();
    barrier_var(number);
    if (number >= MOST_SYSCALLS)
        return (SyscallShape){0};
    const volatile SyscallShape *shape = &SYSCALL_NUMBERS.shapes[number];
    return (SyscallShape){shape->traits, shape->path, shape->second_path, shape->flags};
}

static __always_inline __u64 argument_at(const Buffers *buffers, __u64 place)
{
    barrier_var(place);
    return buffers->arguments[place % (sizeof buffers->arguments / sizeof(__u64))];
}

/* Where the text is a relative path, puts the folder before it. */
static __noinline bool prepend_start(HookContext *it, int fd)
{
    if (TEXT_STARTS(it->buffers, "/"))
        return true;
    struct task_struct *task = current_task();
    struct file *file = file_of(task, fd);
    struct fs_struct *own = READ(task, fs);
    struct path *start = fd == AT_FDCWD ? (void *)own + FIELD_AT(struct fs_struct, pwd)
                                        : (void *)file + FIELD_AT(struct file, f_path);
    return walk_up(it, READ(start, mnt), READ(start, dentry)) == CAUSE_NONE;
}

static __always_inline bool prepend_typed(HookContext *it, const char *path, __u32 most, int fd)
{
    long size = bpf_probe_read_user_str(spare_text(it->buffers), most, path);
    return size > 1 && prepend(it->buffers, spare_text(it->buffers), size - 1) &&
           prepend_start(it, fd);
}

static __noinline bool prepend_path(HookContext *it, __u32 traits, __u32 place)
{
    int fd = traits & SYSCALL_HAS_FOLDERS ? (int)argument_at(it->buffers, place - 1) : AT_FDCWD;
    return prepend_typed(it, (char *)argument_at(it->buffers, place), PATH_MAX, fd);
}

/* False for any but a Unix socket's. */
static __always_inline bool prepend_address(HookContext *it, SyscallShape shape)
{
    Buffers *buffers = it->buffers;
    struct {
        const char *address;
        __u32 size;
    } name = {(char *)argument_at(buffers, shape.path), argument_at(buffers, shape.path + 1)};
    __u16 family = AF_UNSPEC;
    if (shape.traits & SYSCALL_TAKES_MESSAGE)
        bpf_probe_read_user(&name, sizeof name, name.address);
    bpf_probe_read_user(&family, sizeof family, name.address);
    __u64 length = name.size - FAMILY_BYTES;
    barrier_var(length);
    if (family != AF_UNIX || length > NAME_MAX ||
        bpf_probe_read_user(spare_text(buffers), length, name.address + FAMILY_BYTES) < 0)
        return false;
    if (*spare_text(buffers))
        return prepend_typed(it, name.address + FAMILY_BYTES, length + 1, AT_FDCWD);
    prepend_abstract(buffers, length);
    return true;
}

static __always_inline bool prepend_arguments(HookContext *it, SyscallShape shape)
{
    if (shape.traits & (SYSCALL_TAKES_ADDRESS | SYSCALL_TAKES_MESSAGE))
        return prepend_address(it, shape);
    if (shape.second_path && !prepend_path(it, shape.traits, shape.second_path))
        return false;
    it->buffers->report.second_length = TEXT_END - it->buffers->reading.at;
    return prepend_path(it, shape.traits, shape.path);
}
