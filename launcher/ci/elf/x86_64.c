#include <seccomp.h>

#include "ci/elf/machine.h"

enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15
};

/* clang-format off */
#define OLD(x) [X86_REG_R##x##X] = R##x##X + 1, [X86_REG_E##x##X] = R##x##X + 1, \
    [X86_REG_##x##X] = R##x##X + 1, [X86_REG_##x##L] = R##x##X + 1, [X86_REG_##x##H] = R##x##X + 1
#define POINTER(x) [X86_REG_R##x] = R##x + 1, [X86_REG_E##x] = R##x + 1, [X86_REG_##x] = R##x + 1, \
    [X86_REG_##x##L] = R##x + 1
#define NEW(r) [X86_REG_##r] = (r) + 1, [X86_REG_##r##D] = (r) + 1, [X86_REG_##r##W] = (r) + 1, \
    [X86_REG_##r##B] = (r) + 1

/* One more than the register that each name is a part of. */
static const unsigned char REGISTERS[X86_REG_ENDING] = {
    OLD(A), OLD(B), OLD(C), OLD(D), POINTER(SP), POINTER(BP), POINTER(SI), POINTER(DI),
    NEW(R8), NEW(R9), NEW(R10), NEW(R11), NEW(R12), NEW(R13), NEW(R14), NEW(R15),
};
/* clang-format on */

static int register_of(unsigned name)
{
    return name < X86_REG_ENDING ? REGISTERS[name] - 1 : NO_REGISTER;
}

static Operand operand_at(const cs_insn *instruction, unsigned index)
{
    const cs_x86_op *operand = &instruction->detail->x86.operands[index];
    const x86_op_mem *memory = &operand->mem;
    if (index >= instruction->detail->x86.op_count)
        return UNKNOWN;
    if (operand->type != X86_OP_MEM)
        return operand->type == X86_OP_IMM ? constant(operand->imm)
                                           : in_register(register_of(operand->reg));
    if (memory->index != X86_REG_INVALID || memory->segment == X86_REG_FS)
        return UNKNOWN;
    uint64_t origin = memory->base == X86_REG_RIP ? instruction->address + instruction->size : 0;
    return (Operand){OPERAND_MEMORY, register_of(memory->base), origin + (uint64_t)memory->disp,
                     operand->size};
}

/* Compilers set a flag in a register's first or second byte alone. */
static void add_logic(Steps *steps, StepKind kind, Operand to, Operand by)
{
    const cs_x86_op *target = steps->instruction->detail->x86.operands;
    if (by.kind == OPERAND_CONSTANT && target->size == 1) {
        bool is_high =
            target->type == X86_OP_REG && (target->reg == X86_REG_AH || target->reg == X86_REG_BH ||
                                           target->reg == X86_REG_CH || target->reg == X86_REG_DH);
        unsigned shift = is_high ? 8 : 0;
        by.value = (by.value & UINT8_MAX) << shift;
        by.value |= kind == STEP_AND ? ~((uint64_t)UINT8_MAX << shift) : 0;
    }
    add_step(steps, kind, to, to, by);
}

static void forget_what_it_writes(Steps *steps, Operand first)
{
    const cs_insn *instruction = steps->instruction;
    cs_regs read;
    cs_regs written;
    uint8_t read_count;
    uint8_t written_count = 0;
    cs_regs_access(steps->capstone, instruction, read, &read_count, written, &written_count);
    add_move(steps, first.kind == OPERAND_MEMORY ? first : UNKNOWN, UNKNOWN);
    for (unsigned i = 0; i < written_count; i++)
        if (register_of(written[i]) != NO_REGISTER)
            add_move(steps, in_register(register_of(written[i])), UNKNOWN);
}

static void translate_by_group(Steps *steps, Operand to, Operand from)
{
    const cs_insn *instruction = steps->instruction;
    if (cs_insn_group(steps->capstone, instruction, CS_GRP_JUMP))
        add_control(steps, STEP_BRANCH, to);
    else if (cs_insn_group(steps->capstone, instruction, X86_GRP_CMOV))
        add_step(steps, STEP_EITHER, to, to, from);
    else if (instruction->id >= X86_INS_SETAE && instruction->id <= X86_INS_SETS)
        add_step(steps, STEP_EITHER, to, constant(0), constant(1));
    else
        forget_what_it_writes(steps, to);
}

static void move_stack(Steps *steps, int64_t by)
{
    add_step(steps, STEP_ADD, in_register(RSP), in_register(RSP), constant(by));
}

static void translate_arithmetic(Steps *steps, Operand to, Operand from)
{
    unsigned id = steps->instruction->id;
    bool is_of_itself =
        to.kind == OPERAND_REGISTER && from.kind == OPERAND_REGISTER && to.reg == from.reg;
    if (is_of_itself)
        add_step(steps, STEP_EITHER, to, constant(0), constant(id == X86_INS_SBB ? -1 : 0));
    else if (id == X86_INS_SUB && from.kind == OPERAND_CONSTANT)
        add_step(steps, STEP_ADD, to, to, constant((int64_t)-from.value));
    else
        add_move(steps, to, UNKNOWN);
}

static void translate_address(Steps *steps, Operand to, Operand from)
{
    if (from.kind != OPERAND_MEMORY)
        add_move(steps, to, UNKNOWN);
    else
        add_step(steps, STEP_ADD, to, from.reg == NO_REGISTER ? constant(0) : in_register(from.reg),
                 constant((int64_t)from.value));
}

static void translate(Steps *steps)
{
    const Operand top = {OPERAND_MEMORY, RSP, 0, sizeof(uint64_t)};
    Operand to = operand_at(steps->instruction, 0);
    Operand from = operand_at(steps->instruction, 1);
    switch (steps->instruction->id) {
    case X86_INS_NOP:
    case X86_INS_INT3:
    case X86_INS_ENDBR64:
        return add_control(steps, STEP_PADDING, UNKNOWN);
    case X86_INS_CMP:
    case X86_INS_TEST:
    case X86_INS_CDQE:
        return add_move(steps, UNKNOWN, UNKNOWN);
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
    case X86_INS_MOVSXD:
        return add_move(steps, to, from);
    case X86_INS_LEA:
        return translate_address(steps, to, from);
    case X86_INS_ADD:
        return add_step(steps, STEP_ADD, to, to, from);
    case X86_INS_SHL:
    case X86_INS_SAL:
        return add_step(steps, STEP_SHIFT, to, to, from);
    case X86_INS_OR:
        return add_logic(steps, STEP_OR, to, from);
    case X86_INS_AND:
        return add_logic(steps, STEP_AND, to, from);
    case X86_INS_XOR:
    case X86_INS_SUB:
    case X86_INS_SBB:
        return translate_arithmetic(steps, to, from);
    case X86_INS_PUSH:
        move_stack(steps, -8);
        return add_move(steps, top, to);
    case X86_INS_POP:
        add_move(steps, to, top);
        return move_stack(steps, 8);
    case X86_INS_SYSCALL:
        return add_control(steps, STEP_SYSCALL, UNKNOWN);
    case X86_INS_CALL:
        return add_control(steps, STEP_CALL, to);
    case X86_INS_JMP:
        return add_control(steps, STEP_JUMP, to);
    case X86_INS_RET:
    case X86_INS_HLT:
    case X86_INS_UD2:
        return add_control(steps, STEP_STOP, UNKNOWN);
    default:
        return translate_by_group(steps, to, from);
    }
}

const Machine X86_64 = {
    CS_ARCH_X86,
    CS_MODE_64,
    SCMP_ARCH_X86_64,
    .shortest_instruction = 1,
    .stack_pointer = RSP,
    .kept_by_calls = 1 << RBX | 1 << RSP | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .of_c = {{RDI, RSI, RDX, RCX, R8, R9, NO_REGISTER}},
    .of_go = {{RAX, RBX, RCX, RDI, RSI, R8, R9}},
    .of_syscall = {{RAX, RDI, RSI, RDX, R10, R8, R9}},
    .translate = translate,
};
