/* Instructions of either architecture, as the few steps that matter for following constants. */
#pragma once

#include <capstone/capstone.h>

#include "base/memory.h"

enum {
    NO_REGISTER = -1,
    SPARE_REGISTER = 32, /* for an instruction that takes two steps */
    REGISTER_COUNT,
    MOST_ARGUMENTS = 7, /* a syscall's number, and its six */
};

typedef struct {
    enum {
        OPERAND_UNKNOWN,
        OPERAND_CONSTANT,
        OPERAND_REGISTER,
        OPERAND_MEMORY, /* at `value` from the register, or from 0 */
    } kind;
    int reg;
    uint64_t value;
    unsigned size; /* of memory */
} Operand;

typedef enum {
    STEP_PADDING,
    STEP_MOVE,
    STEP_ADD,
    STEP_OR,
    STEP_AND,
    STEP_SHIFT,
    STEP_EITHER,
    STEP_SYSCALL,
    STEP_CALL, /* from here on, `a` is where it leads */
    STEP_BRANCH,
    STEP_JUMP,
    STEP_STOP,
} StepKind;

typedef struct {
    uint64_t address; /* of its instruction */
    StepKind kind;
    Operand to;
    Operand a;
    Operand b;
} Step;

typedef struct {
    Arena *arena;
    LIST(Step) list;
    csh capstone;
    const cs_insn *instruction; /* the one at hand */
} Steps;

/* Registers in the order of their arguments, filled up with NO_REGISTER. */
typedef struct {
    int of[MOST_ARGUMENTS];
} ArgumentRegisters;

typedef struct {
    cs_arch architecture;
    cs_mode mode;
    uint32_t seccomp_architecture;
    unsigned shortest_instruction;
    int stack_pointer;
    uint64_t kept_by_calls; /* a bit for each register */
    ArgumentRegisters of_c;
    ArgumentRegisters of_go;
    ArgumentRegisters of_syscall; /* the number first */
    void (*translate)(Steps *steps);
} Machine;

extern const Machine X86_64, AARCH64;

#define UNKNOWN ((Operand){OPERAND_UNKNOWN})

static inline Operand constant(int64_t value)
{
    return (Operand){OPERAND_CONSTANT, .value = (uint64_t)value};
}

static inline Operand in_register(int reg)
{
    return reg == NO_REGISTER ? UNKNOWN : (Operand){OPERAND_REGISTER, reg};
}

static inline void add_step(Steps *steps, StepKind kind, Operand to, Operand a, Operand b)
{
    list_add(steps->arena, &steps->list, (Step){steps->instruction->address, kind, to, a, b});
}

static inline void add_move(Steps *steps, Operand to, Operand from)
{
    add_step(steps, STEP_MOVE, to, from, UNKNOWN);
}

static inline void add_control(Steps *steps, StepKind kind, Operand target)
{
    add_step(steps, kind, UNKNOWN, target, UNKNOWN);
}
