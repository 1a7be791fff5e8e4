#include "ci/elf/flow.h"

#include <string.h>

/* A made-up address, far from any real one, so that the stack is followed like other constants. */
#define STACK_START UINT64_C(0x7fff7fff00000000)

enum {
    MOST_LOCALS = 24,
    LARGEST_RECORD = 64, /* bytes; what lies past an address may be its later fields */
    MOST_PASSES = 16,
    WORK_FOR_A_JOIN = 32,
};

typedef struct {
    uint64_t address; /* 0 where it is free */
    ValueSet value;
} Local;

/* A local that is not listed may hold anything. */
typedef struct {
    bool is_reached;
    ValueSet registers[REGISTER_COUNT];
    Local locals[MOST_LOCALS];
    size_t locals_made;
} State;

typedef struct {
    const Flow *flow;
    const Step *steps;
    size_t count;
    State **joins; /* for each step that a jump leads to */
    State cases;   /* for the steps that only a table leads to */
    State now;
    bool has_grown;
} Walk;

static bool is_on_stack(uint64_t address)
{
    return address - STACK_START + INT32_MAX < UINT32_MAX;
}

static Local *local_at(State *state, uint64_t address)
{
    for (size_t i = 0; i < MOST_LOCALS; i++)
        if (state->locals[i].address == address)
            return &state->locals[i];
    return NULL;
}

static void set_local(State *state, uint64_t address, const ValueSet *value)
{
    bool is_known = value->count || value->parameters || value->set_bits || ~value->unknown_bits;
    Local *local = local_at(state, address);
    if (is_known && !local && !(local = local_at(state, 0)))
        local = &state->locals[state->locals_made++ % MOST_LOCALS];
    if (local)
        *local = (Local){is_known ? address : 0, *value};
}

static bool address_of(const State *state, Operand memory, uint64_t *address)
{
    const ValueSet *base = memory.reg == NO_REGISTER ? NULL : &state->registers[memory.reg];
    *address = memory.value + (base ? base->constants[0] : 0);
    return !base || value_set_is_exact(base);
}

static ValueSet load(Walk *walk, Operand memory)
{
    uint64_t address;
    uint64_t value = 0;
    if (!address_of(&walk->now, memory, &address) || memory.size > sizeof value)
        return ANYTHING;
    if (is_on_stack(address))
        return local_at(&walk->now, address) ? local_at(&walk->now, address)->value : ANYTHING;
    if (walk->flow->is_slot(walk->flow, address))
        return value_set_exactly(address);
    const uint8_t *bytes = image_bytes(walk->flow->image, address, memory.size, true);
    if (!bytes)
        return ANYTHING;
    memcpy(&value, bytes, memory.size);
    return value_set_exactly(value);
}

static ValueSet value_of(Walk *walk, Operand operand)
{
    return operand.kind == OPERAND_CONSTANT   ? value_set_exactly(operand.value)
           : operand.kind == OPERAND_REGISTER ? walk->now.registers[operand.reg]
           : operand.kind == OPERAND_MEMORY   ? load(walk, operand)
                                              : ANYTHING;
}

static void assign(State *state, Operand to, const ValueSet *value)
{
    uint64_t address;
    if (to.kind == OPERAND_REGISTER)
        state->registers[to.reg] = *value;
    else if (to.kind == OPERAND_MEMORY && address_of(state, to, &address) && is_on_stack(address))
        set_local(state, address, value);
}

/* Returns whether `to` has grown. */
static bool join(Walk *walk, State *to, State *from)
{
    bool has_grown = !to->is_reached;
    *walk->flow->work -= WORK_FOR_A_JOIN;
    if (has_grown)
        *to = *from;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        has_grown |= value_set_widen(&to->registers[i], &from->registers[i]);
    for (Local *local = to->locals; local < to->locals + MOST_LOCALS; local++) {
        const Local *other = local->address ? local_at(from, local->address) : NULL;
        if (local->address)
            has_grown |= value_set_widen(&local->value, other ? &other->value : &ANYTHING);
    }
    return has_grown;
}

/* The index of the first step at the address, or `count`. */
static size_t step_at(const Walk *walk, Operand target)
{
    size_t low = 0;
    for (size_t high = walk->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (walk->steps[middle].address < target.value)
            low = middle + 1;
        else
            high = middle;
    }
    return target.kind == OPERAND_CONSTANT && low < walk->count &&
                   walk->steps[low].address == target.value
               ? low
               : walk->count;
}

static void forget_record(State *state, uint64_t address)
{
    set_local(state, address, &ANYTHING);
    for (Local *local = state->locals; local < state->locals + MOST_LOCALS; local++)
        if (local->address - address < LARGEST_RECORD)
            value_set_widen(&local->value, &ANYTHING);
}

/* A local whose address it has been given may have changed too. Across a call of a function that
 * it knows, gcc may keep an import's address in any register but the result's. */
static void return_from_call(Walk *walk, const Step *call)
{
    const Flow *flow = walk->flow;
    State *now = &walk->now;
    for (int reg = 0; reg < REGISTER_COUNT; reg++) {
        ValueSet *held = &now->registers[reg];
        if (flow->machine->kept_by_calls >> reg & 1 ||
            (call->a.kind == OPERAND_CONSTANT && reg != flow->machine->of_go.of[0] &&
             value_set_is_exact(held) && flow->is_slot(flow, held->constants[0])))
            continue;
        if (reg != SPARE_REGISTER && value_set_is_exact(held) && is_on_stack(held->constants[0]))
            forget_record(now, held->constants[0]);
        *held = ANYTHING;
    }
}

static void take_control_step(Walk *walk, const Step *step, const ValueSet *target)
{
    const Machine *machine = walk->flow->machine;
    size_t index = step_at(walk, step->a);
    if (step->kind == STEP_SYSCALL) /* its result is in one of these */
        walk->now.registers[machine->of_go.of[0]] = ANYTHING;
    else if (step->kind == STEP_CALL)
        return_from_call(walk, step);
    else if (index < walk->count)
        walk->has_grown |= join(walk, walk->joins[index], &walk->now);
    else if (step->kind == STEP_JUMP && !value_set_is_closed(target))
        walk->has_grown |= join(walk, &walk->cases, &walk->now);
    walk->now.is_reached = step->kind < STEP_JUMP;
}

static void know_nothing(State *state)
{
    *state = (State){true};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        state->registers[i] = ANYTHING;
}

/* Returns whether the step is to be taken in this pass. The last takes all. */
static bool arrive(Walk *walk, size_t index, bool is_last)
{
    State *joined = walk->joins[index];
    if (joined && walk->now.is_reached)
        join(walk, joined, &walk->now);
    if (joined && joined->is_reached)
        walk->now = *joined;
    if (walk->now.is_reached || walk->steps[index].kind == STEP_PADDING)
        return walk->now.is_reached;
    *walk->flow->work -= WORK_FOR_A_JOIN;
    if (walk->cases.is_reached)
        walk->now = walk->cases;
    else if (is_last)
        know_nothing(&walk->now);
    return walk->now.is_reached;
}

static void pass(Walk *walk, bool is_last)
{
    const Flow *flow = walk->flow;
    know_nothing(&walk->now);
    walk->now.registers[flow->machine->stack_pointer] = value_set_exactly(STACK_START);
    for (const int *reg = flow->parameters->of; reg < flow->parameters->of + MOST_ARGUMENTS; reg++)
        if (*reg != NO_REGISTER)
            walk->now.registers[*reg] = (ValueSet){.parameters = UINT64_C(1) << *reg};
    walk->has_grown = false;
    for (size_t i = 0; i < walk->count && --*flow->work >= 0; i++) {
        const Step *step = &walk->steps[i];
        if (!arrive(walk, i, is_last) || step->kind == STEP_PADDING)
            continue;
        ValueSet a = value_of(walk, step->a);
        if (step->kind < STEP_SYSCALL) {
            ValueSet b = value_of(walk, step->b);
            ValueSet result = value_set_after(step->kind, &a, &b);
            assign(&walk->now, step->to, &result);
            continue;
        }
        if (is_last && step->kind != STEP_STOP &&
            (step->kind == STEP_CALL || step_at(walk, step->a) == walk->count))
            flow->visit(flow, step, &a, walk->now.registers);
        take_control_step(walk, step, &a);
    }
}

void flow_follow(const Flow *flow, const Step *steps, size_t count)
{
    SCOPED(arena_free) Arena arena = {0};
    Walk walk = {flow, steps, count, arena_alloc(&arena, (count + 1) * sizeof(State *)),
                 .has_grown = true};
    for (size_t i = 0; i < count; i++) {
        size_t target = steps[i].kind > STEP_CALL ? step_at(&walk, steps[i].a) : count;
        if (target < count && !walk.joins[target])
            walk.joins[target] = arena_alloc(&arena, sizeof(State));
    }
    for (int i = 0; i < MOST_PASSES && walk.has_grown; i++)
        pass(&walk, false);
    pass(&walk, true);
}
