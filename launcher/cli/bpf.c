/* reach bpf load, status and unload: the pinned LSM programs. */
#include "base/text.h"
#include "bpf/slot.h"
#include "cli/commands.h"
#include "sandbox/ebpf/generations.h"
#include "sandbox/ebpf/load.h"

static void print_generation(const Arguments *arguments, const Generation *generation,
                             bool is_loaded)
{
    bool is_current = equal(generation->name, GENERATION);
    if (option_value(arguments, "json"))
        print_json(json_pack("{so sb sb si}", "generation", json_name(generation->name), "current",
                             is_current, "loaded", is_loaded, "calls", (int)generation->calls));
    else
        print_line(stdout, "%s  %s  %s, with %u running %s", generation->name,
                   is_current ? "this version" : "another version",
                   is_loaded ? "loaded" : "not loaded", generation->calls,
                   generation->calls == 1 ? "call" : "calls");
}

/* `top` stays -1 where nothing was ever loaded. */
static bool list(Arena *arena, int *top, Generations *generations, Error *error)
{
    *generations = (Generations){0};
    if ((*top = pins_lock(false, error)) < 0)
        return errno == ENOENT;
    *generations = generations_list(arena, *top);
    return true;
}

static int run_status(Arena *arena, const Arguments *arguments)
{
    SCOPED_FD int top = -1;
    SCOPED(pins_close) Pins pins = NO_PINS;
    Generations generations;
    Error error;
    if (!list(arena, &top, &generations, &error))
        return trouble(&error);
    bool is_whole = pins_open(&pins);
    bool is_listed = false;
    for_each(generation, generations) {
        bool is_current = equal(generation->name, GENERATION);
        print_generation(arguments, generation, is_whole || !is_current);
        is_listed |= is_current;
    }
    if (!is_listed)
        print_generation(arguments, &(Generation){GENERATION}, false);
    return is_whole ? STATUS_FINE : STATUS_FINDINGS;
}

static int run_load(Arena *arena, const Arguments *arguments)
{
    SCOPED(pins_close) Pins pins = NO_PINS;
    Error error;
    return ebpf_load(&pins, option_value(arguments, "verbose"), &error)
               ? run_status(arena, arguments)
               : trouble(&error);
}

static int run_unload(Arena *arena, const Arguments *arguments)
{
    SCOPED_FD int top = -1;
    Generations generations;
    Error error;
    if (!list(arena, &top, &generations, &error))
        return trouble(&error);
    int status = STATUS_FINE;
    for_each(generation, generations) {
        bool stays = !generation_unload(top, generation->name);
        print_generation(arguments, generation, stays);
        status = stays ? STATUS_FINDINGS : status;
    }
    if (!generations.count)
        print_generation(arguments, &(Generation){GENERATION}, false);
    if (status != STATUS_FINE)
        print_line(stderr, "reach: programs that a call runs on stay loaded; unload again once it "
                           "has ended");
    return status;
}

const Command COMMAND_BPF_LOAD = {
    "bpf load",
    {"reach bpf load",
     "Loads and pins the programs of the ebpf enforcer.\nThe first privileged call does the same.",
     "sudo reach bpf load",
     (const Option[]){
         {"verbose", NULL, "show what libbpf and the verifier object to"}, OPTION_JSON, {0}}},
    .run = run_load,
};

const Command COMMAND_BPF_STATUS = {
    "bpf status",
    {"reach bpf status",
     "Shows the pinned programs and their calls.\nIt exits with 1 where this version's are not "
     "loaded.",
     "sudo reach bpf status", (const Option[]){OPTION_JSON, {0}}},
    .run = run_status,
};

const Command COMMAND_BPF_UNLOAD = {
    "bpf unload",
    {"reach bpf unload",
     "Unloads the pinned programs.\nThose that a call runs on stay, and it then exits with 1.",
     "sudo reach bpf unload", (const Option[]){OPTION_JSON, {0}}},
    .run = run_unload,
};
