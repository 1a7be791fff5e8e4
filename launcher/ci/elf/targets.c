#include "ci/elf/targets.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/syscall_names.h"

#define UNKNOWN_FLAGS "its flags could not be followed"
#define UNKNOWN_NUMBER "its number could not be followed"

enum {
    MOST_AT_ONE_ADDRESS = 16,
    LONGEST_PART = 256,
};

static const Callee DENIED = {"", OPERATION_WRITE, -1};

typedef struct {
    Search *search;
    uint64_t address;
    ValueSet arguments[MOST_ARGUMENTS + 1];
} Call;

static json_t *indexes_at(json_t *map, uint64_t address)
{
    const char *key = (const char *)&address;
    if (!json_object_getn(map, key, sizeof address))
        json_object_setn_new_nocheck(map, key, sizeof address, json_array());
    return json_object_getn(map, key, sizeof address);
}

const json_t *targets_at(const Search *search, uint64_t address)
{
    return json_object_getn(search->targets_at, (const char *)&address, sizeof address);
}

void targets_alias(Search *search, uint64_t stub, uint64_t address)
{
    json_object_setn_nocheck(search->targets_at, (const char *)&stub, sizeof stub,
                             (json_t *)targets_at(search, address));
}

static void add_target(Search *search, Target target)
{
    json_t *indexes = indexes_at(search->targets_at, target.address);
    size_t i;
    json_t *index;
    json_array_foreach(indexes, i, index) {
        const Target *known = search->targets.items[json_integer_value(index)].to;
        if (i + 1 == MOST_AT_ONE_ADDRESS ||
            (known->callee == target.callee && known->inner_site == target.inner_site &&
             memcmp(&known->argument_registers, &target.argument_registers,
                    sizeof target.argument_registers) == 0))
            return;
    }
    json_array_append_new(indexes, json_integer((json_int_t)search->targets.count));
    Target *kept = arena_alloc(search->image->arena, sizeof *kept);
    *kept = target;
    list_add(search->image->arena, &search->targets, (TargetRef){kept});
}

/* A function is followed again for each wrapper that it calls. */
static void add_site(Search *search, Site site)
{
    json_t *indexes = indexes_at(search->sites_at, site.address);
    size_t i;
    json_t *index;
    json_array_foreach(indexes, i, index) {
        Site *known = &search->sites.items[json_integer_value(index)];
        if (equal(known->call, site.call)) {
            known->doubt = site.doubt ? known->doubt : NULL;
            return;
        }
    }
    json_array_append_new(indexes, json_integer((json_int_t)search->sites.count));
    list_add(search->image->arena, &search->sites, site);
}

/* C++ and Rust write each part of a name after its length. */
static bool names_match(const char *pattern, const char *symbol)
{
    bool is_mangled = starts_with(symbol, "_Z") || starts_with(symbol, "_R");
    for (const char *at = symbol; is_mangled && (at = strpbrk(at, "123456789"));) {
        char *start;
        char part[LONGEST_PART];
        size_t length = strtoul(at, &start, 10);
        length = strnlen(start, MIN(length, sizeof part - 1));
        snprintf(part, sizeof part, "%.*s", (int)length, start);
        if (fnmatch(pattern, part, 0) == 0)
            return true;
        at = start + length;
    }
    return fnmatch(pattern, symbol, 0) == 0;
}

static void add_if_known(Search *search, Texts denied, Target target)
{
    const Image *image = search->image;
    target.argument_registers = search->parameters;
    for_each(pattern, denied)
        if (names_match(pattern->text, target.name))
            target.callee = &DENIED;
    /* In a dynamic program, a function that is called `connect` or `remove` is the tool's own. */
    if (!target.callee && (target.kind != TARGET_FUNCTION || image->is_static || image->is_go))
        target.callee = callee_named(image->arena, target.name, &target.name);
    if (target.callee)
        add_target(search, target);
}

void targets_gather(Search *search, Texts denied_symbols)
{
    const Image *image = search->image;
    for_each(import, image->imports)
        add_if_known(search, denied_symbols,
                     (Target){import->slot, .name = import->name,
                              .kind = import->is_in_data ? TARGET_POINTER : TARGET_IMPORT});
    for_each(function, image->functions)
        if (function->name)
            add_if_known(
                search, denied_symbols,
                (Target){function->address, .name = function->name, .kind = TARGET_FUNCTION});
}

static int sole_parameter(const ValueSet *set)
{
    bool is_sole = __builtin_popcountll(set->parameters) == 1 && !set->count && !set->set_bits &&
                   !set->unknown_bits;
    return is_sole ? __builtin_ctzll(set->parameters) : NO_REGISTER;
}

/* The function's own callers decide. */
static void add_wrapper(const Call *call, const Callee *callee, const char *name,
                        const ValueSet *arguments)
{
    const Symbol *function = image_function_at(call->search->image, call->address);
    ValueSet *supplied = arena_alloc(call->search->image->arena, MOST_ARGUMENTS * sizeof *supplied);
    Target wrapper = {function ? function->address : 0,
                      callee,
                      name,
                      .kind = TARGET_WRAPPER,
                      .inner_site = call->address,
                      .supplied = supplied};
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
        bool matters = callee->condition == CONDITION_NUMBER || i == callee->path;
        wrapper.argument_registers.of[i] = matters ? sole_parameter(&arguments[i]) : NO_REGISTER;
        supplied[i] = matters && !arguments[i].parameters ? arguments[i] : ANYTHING;
    }
    for (int reg = 0; reg < REGISTER_COUNT; reg++) {
        wrapper.argument_registers.of[callee->argument] = reg;
        if (arguments[callee->argument].parameters >> reg & 1)
            add_target(call->search, wrapper);
    }
}

static bool mode_writes(const char *mode)
{
    return strchr("wa", *mode) || memchr(mode, '+', strcspn(mode, ","));
}

/* Returns whether the call may have its effect. `doubt` stays NULL where it has on some way. */
static bool may_take_effect(const Image *image, const Callee *callee, const ValueSet *condition,
                            const char **doubt)
{
    bool is_unknown = condition->set_bits || condition->unknown_bits;
    switch (callee->condition) {
    case CONDITION_NONE:
        return true;
    case CONDITION_HIDDEN:
        *doubt = "what it asks for lies in memory";
        return true;
    case CONDITION_POINTER:
        return is_unknown || value_set_known_bits(condition);
    case CONDITION_BITS:
        if (value_set_known_bits(condition) & callee->bits)
            return true;
        is_unknown = condition->unknown_bits & callee->bits;
        break;
    case CONDITION_MODE:
        for (size_t i = 0; i < condition->count; i++) {
            const char *mode = image_string(image, condition->constants[i]);
            if (mode && *mode && mode_writes(mode))
                return true;
            is_unknown = is_unknown || (!mode && condition->constants[i]);
        }
        break;
    case CONDITION_NUMBER:
        *doubt = UNKNOWN_NUMBER;
        return is_unknown;
    }
    *doubt = UNKNOWN_FLAGS;
    return is_unknown;
}

static void judge(const Call *call, const Callee *callee, const char *name,
                  const ValueSet *arguments)
{
    const Image *image = call->search->image;
    const ValueSet *condition = &arguments[callee->argument];
    Site site = {call->address, name, callee->operation, .is_denied = callee == &DENIED};
    if (callee->path >= 0 && value_set_is_exact(&arguments[callee->path]) &&
        arguments[callee->path].constants[0])
        site.path = image_string(image, arguments[callee->path].constants[0]);
    if (may_take_effect(image, callee, condition, &site.doubt))
        add_site(call->search, site);
    if (callee->condition >= CONDITION_BITS && condition->parameters)
        add_wrapper(call, callee, name, arguments);
    for (size_t i = 0; callee->condition == CONDITION_NUMBER && i < condition->count; i++) {
        const char *syscall =
            syscall_name_of(image->arena, call->search->machine->seccomp_architecture,
                            (int)(condition->constants[i] & INT32_MAX));
        const Callee *inner = syscall ? callee_named(image->arena, syscall, &name) : NULL;
        if (inner && inner->condition != CONDITION_NUMBER)
            judge(call, inner, name, arguments + 1);
    }
}

void targets_judge(Search *search, Target *target, const Step *step, const ValueSet *registers)
{
    Call call = {search, step->address};
    call.arguments[MOST_ARGUMENTS] = ANYTHING;
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
        int reg = target->argument_registers.of[i];
        call.arguments[i] = reg != NO_REGISTER ? registers[reg]
                            : target->supplied ? target->supplied[i]
                                               : ANYTHING;
    }
    target->is_called = true;
    judge(&call, target->callee, target->name, call.arguments);
}

void targets_add_uncalled(Search *search)
{
    for_each(each, search->targets) {
        const Target *target = each->to;
        const Callee *callee = target->callee;
        Site site = {target->inner_site, target->name, callee->operation,
                     .is_denied = callee == &DENIED};
        if (callee->condition != CONDITION_NONE)
            site.doubt = callee->condition == CONDITION_NUMBER ? UNKNOWN_NUMBER : UNKNOWN_FLAGS;
        if (target->kind == TARGET_FUNCTION) {
            site.address = target->address;
            site.doubt = site.is_denied ? NULL /* it may be inlined */ : "no call of it was found";
        }
        if (target->kind == TARGET_POINTER || !target->is_called)
            add_site(search, site);
    }
}
