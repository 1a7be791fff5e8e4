#include <seccomp.h>

#include "base/strings.h"
#include "ci/elf/machine.h"

enum {
    FRAME_POINTER = 29,
    LINK_REGISTER = 30,
    STACK_POINTER = 31,
};

static Operand register_named(unsigned name)
{
    if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
        return in_register((int)(name - ARM64_REG_X0));
    if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
        return in_register((int)(name - ARM64_REG_W0));
    if (name == ARM64_REG_XZR || name == ARM64_REG_WZR)
        return constant(0);
    return in_register(name == ARM64_REG_X29   ? FRAME_POINTER
                       : name == ARM64_REG_X30 ? LINK_REGISTER
                       : name == ARM64_REG_SP  ? STACK_POINTER
                                               : NO_REGISTER);
}

/* A shifted register takes a step of its own. */
static Operand operand_at(Steps *steps, unsigned index)
{
    const cs_arm64 *detail = &steps->instruction->detail->arm64;
    const cs_arm64_op *operand = &detail->operands[index];
    if (index >= detail->op_count || (operand->shift.type && operand->shift.type != ARM64_SFT_LSL))
        return UNKNOWN;
    if (operand->type == ARM64_OP_IMM)
        return constant((int64_t)((uint64_t)operand->imm << operand->shift.value));
    Operand plain = operand->type == ARM64_OP_REG ? register_named(operand->reg) : UNKNOWN;
    if (!operand->shift.value)
        return plain;
    add_step(steps, STEP_SHIFT, in_register(SPARE_REGISTER), plain, constant(operand->shift.value));
    return in_register(SPARE_REGISTER);
}

static unsigned size_moved(const cs_insn *instruction)
{
    unsigned first = instruction->detail->arm64.operands->reg;
    if (ends_with(instruction->mnemonic, "b") || ends_with(instruction->mnemonic, "h"))
        return ends_with(instruction->mnemonic, "b") ? 1 : 2;
    bool is_word = (first >= ARM64_REG_W0 && first <= ARM64_REG_W30) || first == ARM64_REG_WZR;
    return is_word || ends_with(instruction->mnemonic, "sw") ? 4 : 8;
}

/* One register or two, at an address whose base may move before or after. */
static void translate_transfer(Steps *steps, unsigned count)
{
    const cs_insn *instruction = steps->instruction;
    const cs_arm64 *detail = &instruction->detail->arm64;
    const arm64_op_mem *address = &detail->operands[count].mem;
    Operand base = register_named(address->base);
    add_move(steps, in_register(SPARE_REGISTER), address->index ? UNKNOWN : base);
    for (unsigned i = 0, size = size_moved(instruction); i < count; i++) {
        Operand place = {OPERAND_MEMORY, SPARE_REGISTER,
                         (uint64_t)((int64_t)address->disp + (int64_t)i * size), size};
        Operand moved = register_named(detail->operands[i].reg);
        bool loads = starts_with(instruction->mnemonic, "ld");
        add_move(steps, loads ? moved : place, loads ? place : moved);
    }
    if (detail->writeback)
        add_step(steps, STEP_ADD, base, base,
                 detail->op_count > count + 1 ? operand_at(steps, count + 1)
                                              : constant(address->disp));
}

static void translate_other(Steps *steps, Operand first)
{
    const cs_arm64 *detail = &steps->instruction->detail->arm64;
    for (unsigned count = 1; count <= 2 && count < detail->op_count; count++)
        if (detail->operands[count].type == ARM64_OP_MEM)
            return translate_transfer(steps, count);
    add_move(steps, first, UNKNOWN);
}

static void translate_insertion(Steps *steps, Operand to, Operand bits)
{
    unsigned shift = steps->instruction->detail->arm64.operands[1].shift.value;
    add_step(steps, STEP_AND, to, to, constant((int64_t) ~((uint64_t)UINT16_MAX << shift)));
    add_step(steps, STEP_OR, to, to, bits);
}

static void translate(Steps *steps)
{
    const cs_insn *instruction = steps->instruction;
    arm64_cc condition = instruction->detail->arm64.cc;
    Operand to = operand_at(steps, 0);
    Operand a = operand_at(steps, 1);
    Operand b = operand_at(steps, 2);
    switch (instruction->id) {
    case ARM64_INS_NOP:
    case ARM64_INS_HINT:
        return add_control(steps, STEP_PADDING, UNKNOWN);
    case ARM64_INS_CMP:
    case ARM64_INS_CMN:
    case ARM64_INS_TST:
    case ARM64_INS_CCMP:
    case ARM64_INS_CCMN:
        return add_move(steps, UNKNOWN, UNKNOWN);
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
    case ARM64_INS_SXTW:
    case ARM64_INS_ADR:
    case ARM64_INS_ADRP:
        return add_move(steps, to, a);
    case ARM64_INS_MOVN:
        return add_move(steps, to, constant((int64_t)~a.value));
    case ARM64_INS_MOVK:
        return translate_insertion(steps, to, a);
    case ARM64_INS_ADD:
        return add_step(steps, STEP_ADD, to, a, b);
    case ARM64_INS_SUB:
        return add_step(steps, STEP_ADD, to, a,
                        b.kind == OPERAND_CONSTANT ? constant((int64_t)-b.value) : UNKNOWN);
    case ARM64_INS_ORR:
        return add_step(steps, STEP_OR, to, a, b);
    case ARM64_INS_AND:
        return add_step(steps, STEP_AND, to, a, b);
    case ARM64_INS_LSL:
        return add_step(steps, STEP_SHIFT, to, a, b);
    case ARM64_INS_CSEL:
        return add_step(steps, STEP_EITHER, to, a, b);
    case ARM64_INS_CSET:
        return add_step(steps, STEP_EITHER, to, constant(0), constant(1));
    case ARM64_INS_CSINC:
        add_step(steps, STEP_ADD, in_register(SPARE_REGISTER), b, constant(1));
        return add_step(steps, STEP_EITHER, to, a, in_register(SPARE_REGISTER));
    case ARM64_INS_SVC:
        return add_control(steps, STEP_SYSCALL, UNKNOWN);
    case ARM64_INS_BL:
    case ARM64_INS_BLR:
        return add_control(steps, STEP_CALL, to);
    case ARM64_INS_B:
    case ARM64_INS_BR:
        return add_control(steps, condition && condition < ARM64_CC_AL ? STEP_BRANCH : STEP_JUMP,
                           to);
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
        return add_control(steps, STEP_BRANCH, a);
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
        return add_control(steps, STEP_BRANCH, b);
    case ARM64_INS_RET:
    case ARM64_INS_BRK:
        return add_control(steps, STEP_STOP, UNKNOWN);
    default:
        return translate_other(steps, to);
    }
}

const Machine AARCH64 = {
    CS_ARCH_ARM64,
    CS_MODE_ARM,
    SCMP_ARCH_AARCH64,
    .shortest_instruction = 4,
    .stack_pointer = STACK_POINTER,
    .kept_by_calls = UINT64_C(0x7ff) << 19 | UINT64_C(1) << STACK_POINTER,
    .of_c = {{0, 1, 2, 3, 4, 5, 6}},
    .of_go = {{0, 1, 2, 3, 4, 5, 6}},
    .of_syscall = {{8, 0, 1, 2, 3, 4, 5}},
    .translate = translate,
};
