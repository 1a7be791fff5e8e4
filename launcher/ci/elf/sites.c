/* Decodes all the code once, and follows only the functions that come near a target. */
#include "ci/elf/sites.h"

#include <sys/param.h>

#include "ci/elf/targets.h"

#define MOST_WORK INT64_C(1000000000) /* steps: about a minute */

enum {
    LONGEST_CHUNK = 128 * 1024,
    PAGE_BYTES = 4096,
};

/* A function, or a part of a very long one. */
typedef struct {
    Range code;
    bool is_due;
} Chunk;

typedef struct {
    uint64_t target;
    size_t chunk;
} Edge;

typedef struct {
    Search search;
    csh capstone;
    cs_insn *instruction;
    int64_t work;
    Target raw_syscall;
    bool is_near_slot[PAGE_BYTES]; /* AArch64 loads a slot by its place in a page */
    LIST(Chunk) chunks;
    LIST(Edge) edges;
    Steps steps; /* of the chunk at hand */
} Sweep;

static void decode(Sweep *sweep, Range code)
{
    const Machine *machine = sweep->search.machine;
    size_t left = code.size;
    arena_free(sweep->steps.arena);
    sweep->steps = (Steps){sweep->steps.arena, {0}, sweep->capstone, sweep->instruction};
    sweep->work -= (int64_t)left;
    while (left >= machine->shortest_instruction) {
        if (cs_disasm_iter(sweep->capstone, &code.bytes, &left, &code.address,
                           sweep->instruction)) {
            machine->translate(&sweep->steps);
            continue;
        }
        code.bytes += machine->shortest_instruction;
        code.address += machine->shortest_instruction;
        left -= machine->shortest_instruction;
    }
}

static bool is_slot(const Flow *flow, uint64_t address)
{
    const Sweep *sweep = flow->context;
    return sweep->is_near_slot[address % PAGE_BYTES] && targets_at(&sweep->search, address);
}

static void visit_call(const Flow *flow, const Step *step, const ValueSet *to,
                       const ValueSet *registers)
{
    Sweep *sweep = flow->context;
    Search *search = &sweep->search;
    if (step->kind == STEP_SYSCALL)
        targets_judge(search, &sweep->raw_syscall, step, registers);
    for (size_t i = 0; i < to->count; i++) {
        const json_t *indexes = targets_at(search, to->constants[i]);
        for (size_t j = 0; j < json_array_size(indexes); j++)
            targets_judge(search,
                          search->targets.items[json_integer_value(json_array_get(indexes, j))].to,
                          step, registers);
    }
}

/* A stub is all the steps since the last that led elsewhere. */
static void visit_stub(const Flow *flow, const Step *step, const ValueSet *to,
                       const ValueSet *registers)
{
    Sweep *sweep = flow->context;
    (void)registers;
    if (!value_set_is_exact(to) || !is_slot(flow, to->constants[0]))
        return;
    do
        targets_alias(&sweep->search, step->address, to->constants[0]);
    while (step > sweep->steps.list.items && (--step)->kind < STEP_JUMP);
}

static void follow(Sweep *sweep, bool holds_stubs)
{
    const Search *search = &sweep->search;
    Flow flow = {search->image, search->machine, &search->parameters,
                 &sweep->work,  is_slot,         holds_stubs ? visit_stub : visit_call,
                 sweep};
    flow_follow(&flow, sweep->steps.list.items, sweep->steps.list.count);
}

static Range part_of(const Range *code, uint64_t offset, uint64_t end)
{
    return (Range){code->address + offset, MIN(MIN(end, code->size) - offset, LONGEST_CHUNK),
                   code->bytes + offset, .holds_stubs = code->holds_stubs};
}

static void cut_into_chunks(Sweep *sweep)
{
    const Image *image = sweep->search.image;
    sweep->chunks = (__typeof__(sweep->chunks)){0};
    for_each(code, image->code)
        for (uint64_t offset = 0; offset < code->size;) {
            const Symbol *last = image_function_at(image, code->address + offset);
            size_t next = last ? (size_t)(last - image->functions.items) + 1 : 0;
            Range part = part_of(code, offset,
                                 next == image->functions.count || code->holds_stubs
                                     ? code->size
                                     : image->functions.items[next].address - code->address);
            list_add(image->arena, &sweep->chunks, (Chunk){part});
            offset += part.size;
        }
}

/* Without a list of them, a function is what some call leads to. */
static void find_functions(Sweep *sweep)
{
    Image *image = sweep->search.image;
    for_each(chunk, sweep->chunks) {
        decode(sweep, chunk->code);
        for_each(step, sweep->steps.list)
            if (step->kind == STEP_CALL && step->a.kind == OPERAND_CONSTANT)
                list_add(image->arena, &image->functions, (Symbol){step->a.value});
    }
    image_sort_functions(image);
    cut_into_chunks(sweep);
}

static bool comes_near_target(Sweep *sweep, size_t index)
{
    const Range *code = &sweep->chunks.items[index].code;
    bool is_near = false;
    for_each(step, sweep->steps.list) {
        uint64_t to = step->a.value;
        if (step->a.kind == OPERAND_MEMORY)
            is_near = is_near ||
                      (step->a.reg == NO_REGISTER
                           ? targets_at(&sweep->search, to) != NULL
                           : step->a.reg == SPARE_REGISTER && sweep->is_near_slot[to % PAGE_BYTES]);
        is_near = is_near || step->kind == STEP_SYSCALL;
        if (step->kind < STEP_CALL || step->a.kind != OPERAND_CONSTANT ||
            (step->kind != STEP_CALL && to - code->address < code->size))
            continue;
        list_add(sweep->search.image->arena, &sweep->edges, (Edge){to, index});
        is_near = is_near || targets_at(&sweep->search, to);
    }
    return is_near;
}

/* Each round follows the callers of the wrappers that the one before has found. */
static void follow_wrappers(Sweep *sweep, size_t known)
{
    Search *search = &sweep->search;
    while (known < search->targets.count && sweep->work >= 0) {
        SCOPED_JSON json_t *fresh = json_object();
        for (; known < search->targets.count; known++)
            json_object_setn_new_nocheck(fresh, (char *)&search->targets.items[known].to->address,
                                         sizeof(uint64_t), json_null());
        sweep->work -= (int64_t)sweep->edges.count;
        for_each(edge, sweep->edges)
            if (json_object_getn(fresh, (char *)&edge->target, sizeof edge->target))
                sweep->chunks.items[edge->chunk].is_due = true;
        for_each(chunk, sweep->chunks)
            if (chunk->is_due) {
                chunk->is_due = false;
                decode(sweep, chunk->code);
                follow(sweep, false);
            }
    }
}

static void sweep_code(Sweep *sweep)
{
    const Search *search = &sweep->search;
    size_t known = search->targets.count;
    for_each(target, search->targets)
        if (target->to->kind != TARGET_FUNCTION)
            sweep->is_near_slot[target->to->address % PAGE_BYTES] = true;
    cut_into_chunks(sweep);
    if (!search->image->lists_all_functions)
        find_functions(sweep);
    for (int of_stubs = true; of_stubs >= 0; of_stubs--)
        for (size_t i = 0; i < sweep->chunks.count && sweep->work >= 0; i++) {
            if (sweep->chunks.items[i].code.holds_stubs != of_stubs)
                continue;
            decode(sweep, sweep->chunks.items[i].code);
            if (of_stubs || comes_near_target(sweep, i))
                follow(sweep, of_stubs);
        }
    follow_wrappers(sweep, known);
}

bool sites_find(Image *image, Texts denied_symbols, Sites *sites, Error *error)
{
    SCOPED(arena_free) Arena for_steps = {0};
    SCOPED_JSON json_t *targets = json_object();
    SCOPED_JSON json_t *seen = json_object();
    const Machine *machine = image->machine == EM_X86_64 ? &X86_64 : &AARCH64;
    Sweep sweep = {{image, machine, image->is_go ? machine->of_go : machine->of_c,
                    .targets_at = targets, .sites_at = seen},
                   .work = MOST_WORK,
                   .raw_syscall = {.argument_registers = machine->of_syscall},
                   .steps = {&for_steps}};
    sweep.raw_syscall.callee = callee_named(image->arena, "syscall", &sweep.raw_syscall.name);
    cs_err fault = cs_open(machine->architecture, machine->mode, &sweep.capstone);
    if (fault)
        return fail(error, REASON_USAGE, "Capstone: %s; build it for this architecture",
                    cs_strerror(fault));
    cs_option(sweep.capstone, CS_OPT_DETAIL, CS_OPT_ON);
    sweep.instruction = allocated(cs_malloc(sweep.capstone));
    targets_gather(&sweep.search, denied_symbols);
    sweep_code(&sweep);
    targets_add_uncalled(&sweep.search);
    cs_free(sweep.instruction, 1);
    cs_close(&sweep.capstone);
    *sites = sweep.search.sites;
    return sweep.work >= 0 || fail(error, REASON_USAGE, "its code is too tangled to follow");
}
