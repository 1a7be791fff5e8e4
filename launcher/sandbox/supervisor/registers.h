/* The registers of a thread that the tracer has stopped: all that differs between architectures. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct user_regs_struct Registers;
typedef struct seccomp_data SyscallEntry;

bool registers_read(pid_t thread, Registers *registers);
void registers_write(pid_t thread, const Registers *registers);
uint64_t registers_stack(const Registers *registers);

/* At a signal's stop: the syscall that a handler without SA_RESTART may make fail. */
bool registers_interrupted(const Registers *registers, SyscallEntry *entry);
/* At a handler's first instruction: where it would return to that syscall's EINTR, has it return to
 * the syscall itself. */
void registers_restart_after_handler(pid_t thread, const Registers *registers,
                                     const SyscallEntry *entry);

/* The syscall that has just returned. Always false on AArch64, which has by then lost its first
 * argument. */
bool registers_returned(const Registers *registers, SyscallEntry *entry, long *result);
/* Both are for such a syscall. */
void registers_set_result(Registers *registers, long result);
void registers_skip_bytes(Registers *registers, uint64_t count);
