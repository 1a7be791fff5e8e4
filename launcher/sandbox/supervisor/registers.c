#include "sandbox/supervisor/registers.h"

#include <elf.h>
#include <errno.h>
#include <linux/audit.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "sandbox/broker/jobs.h"

bool registers_read(pid_t thread, Registers *registers)
{
    struct iovec all = {registers, sizeof *registers};
    return ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &all) == 0 &&
           all.iov_len == sizeof *registers;
}

void registers_write(pid_t thread, const Registers *registers)
{
    ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS,
           &(struct iovec){(void *)registers, sizeof *registers});
}

#ifdef __x86_64__

/* A signal's frame has the handler's return address, and then the context. */
#define IN_FRAME(field) (sizeof(void *) + offsetof(ucontext_t, uc_mcontext.field))
#define SAVED_ADDRESS IN_FRAME(gregs[REG_RIP])
#define SAVED_RESULT IN_FRAME(gregs[REG_RAX])
#define INSTRUCTION_BYTES 2
#define UNDER_RESULT(entry) ((entry)->nr)

uint64_t registers_stack(const Registers *registers)
{
    return registers->rsp;
}

bool registers_returned(const Registers *registers, SyscallEntry *entry, long *result)
{
    *entry = (SyscallEntry){(int)registers->orig_rax,
                            AUDIT_ARCH_X86_64,
                            registers->rip,
                            {registers->rdi, registers->rsi, registers->rdx, registers->r10,
                             registers->r8, registers->r9}};
    *result = (long)registers->rax;
    return entry->nr >= 0;
}

bool registers_interrupted(const Registers *registers, SyscallEntry *entry)
{
    long result;
    return registers_returned(registers, entry, &result) && result == -ERESTARTSYS;
}

void registers_set_result(Registers *registers, long result)
{
    registers->rax = (uint64_t)result;
}

void registers_skip_bytes(Registers *registers, uint64_t count)
{
    registers->rsi += count;
    registers->rdx -= count;
}

#else

/* A signal's frame has the siginfo, and then the context. */
#define IN_FRAME(field) (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.field))
#define SAVED_ADDRESS IN_FRAME(pc)
#define SAVED_RESULT IN_FRAME(regs[0])
#define INSTRUCTION_BYTES 4
#define UNDER_RESULT(entry) ((entry)->args[0])

uint64_t registers_stack(const Registers *registers)
{
    return registers->sp;
}

bool registers_returned(const Registers *registers, SyscallEntry *entry, long *result)
{
    (void)registers, (void)entry, (void)result;
    return false;
}

/* The kernel has wound the thread back for a restart, which it takes back for such a handler. So
 * only the handler's frame shows whether the thread was in a syscall at all. */
bool registers_interrupted(const Registers *registers, SyscallEntry *entry)
{
    *entry = (SyscallEntry){(int)registers->regs[8], AUDIT_ARCH_AARCH64,
                            registers->pc + INSTRUCTION_BYTES};
    memcpy(entry->args, registers->regs, sizeof entry->args);
    return true;
}

void registers_set_result(Registers *registers, long result)
{
    registers->regs[0] = (uint64_t)result;
}

void registers_skip_bytes(Registers *registers, uint64_t count)
{
    registers->regs[1] += count;
    registers->regs[2] -= count;
}

#endif

void registers_restart_after_handler(pid_t thread, const Registers *registers,
                                     const SyscallEntry *entry)
{
    uint64_t address = registers_stack(registers) + SAVED_ADDRESS;
    uint64_t result = registers_stack(registers) + SAVED_RESULT;
    if (ptrace(PTRACE_PEEKDATA, thread, address, 0) == (long)entry->instruction_pointer &&
        ptrace(PTRACE_PEEKDATA, thread, result, 0) == -EINTR &&
        ptrace(PTRACE_POKEDATA, thread, result, (long)UNDER_RESULT(entry)) == 0)
        ptrace(PTRACE_POKEDATA, thread, address, entry->instruction_pointer - INSTRUCTION_BYTES);
}
