#include "ci/scan/grading.h"

#include <inttypes.h>

#include "base/path.h"
#include "ci/elf/sites.h"
#include "policy/plan/question.h"

enum {
    MOST_OF_ONE_CALL = 20 /* in the tool's own code; the last stands for the rest */
};

typedef struct {
    const Subject *subject;
    Image image;
    uint64_t own_start; /* in a static file; both 0 where nothing tells */
    uint64_t own_end;
    json_t *findings;
    json_t *alike; /* from a grade and a call to the list of its findings */
} Grading;

/* The linker puts the tool's objects after the compiler's start-up code and before the C library.
 */
static void find_own_code(Grading *grading)
{
    for_each(function, grading->image.functions) {
        const char *name = function->name ?: "";
        if (equal(name, "frame_dummy"))
            grading->own_start = function->address;
        if (starts_with(name, "__libc_start_") && grading->own_start && !grading->own_end)
            grading->own_end = function->address;
    }
}

/* NULL for the tool's own code. */
static const char *whose_code(const Grading *grading, uint64_t address, const char *function)
{
    const Image *image = &grading->image;
    if (grading->subject->is_library)
        return "it is in a library, which may never do so for this tool";
    if (image->is_go)
        return starts_with(function, "main.") ? NULL : "it is in the runtime or a package of Go";
    if (image->has_rust && (!*function || strstr(function, "3std") || strstr(function, "std..")))
        return "it may be in the runtime of Rust";
    bool is_own = !image->is_static || !image->has_thread_storage || equal(function, "main") ||
                  (address > grading->own_start && address < grading->own_end);
    return is_own ? NULL : "it may be in the C library, which is linked in";
}

static bool is_declared(const Subject *subject, const Site *site)
{
    const Plan *plan = subject->plan;
    const SandboxSettings *sandbox = &subject->tool->sandbox;
    PlanAnswer answer;
    Error ignored;
    if (site->is_denied)
        return false;
    if (site->operation == OPERATION_CONNECT)
        return plan->connects.count || plan->unresolved_names.count || plan->listens.count;
    if (site->operation == OPERATION_LISTEN)
        return sandbox->listen.count;
    if (site->path && *site->path == '/' &&
        plan_ask(subject->arena, plan, subject->manifest, OPERATION_WRITE, site->path, &answer,
                 &ignored))
        return answer.is_allowed || answer.is_probe;
    return sandbox->write.count;
}

static const char *message_for(Arena *arena, const Site *site)
{
    static const char *const EFFECTS[] = {
        [OPERATION_WRITE] = "changes files",
        [OPERATION_CONNECT] = "opens a connection",
        [OPERATION_LISTEN] = "listens",
        [OPERATION_SYSCALL] = "can do anything",
    };
    const char *effect = site->is_denied ? "`scan.deny_symbols` names"
                         : site->path    ? arena_format(arena, "changes %s", site->path)
                                         : EFFECTS[site->operation];
    return arena_format(arena, "%s %s, which %s", site->address ? "calls" : "imports", site->call,
                        effect);
}

static const char *remedy_for(const Subject *subject, const Site *site, const char *scope)
{
    const char *change =
        site->is_denied || site->operation == OPERATION_SYSCALL ? "take the call out"
        : site->operation == OPERATION_CONNECT
            ? "name the service as a data source's `endpoints`, or declare side_effect: true and "
              "sandbox.network"
        : site->operation == OPERATION_LISTEN ? "declare side_effect: true and sandbox.listen"
        : subject->tool->level.value == LEVEL_READ
            ? "declare permission_level: write, and add the path to sandbox.write"
            : "add the path to sandbox.write";
    return arena_format(subject->arena, "%s; or add {call: \"%s\"%s, reason: ...} to scan.accept",
                        change, site->call, scope);
}

static json_t *finding_for(const Grading *grading, const Site *site, const char *function,
                           const char *doubt)
{
    const Subject *subject = grading->subject;
    Arena *arena = subject->arena;
    SourceLine source = image_source_line(&grading->image, site->address);
    const char *message = message_for(arena, site);
    const char *scope = subject->is_library
                            ? arena_format(arena, ", file: \"%s\"", path_name(subject->path))
                        : !doubt && *function ? arena_format(arena, ", function: \"%s\"", function)
                                              : "";
    json_t *finding =
        json_pack("{ss ss so so so so si}", "grade", doubt ? "possible" : "direct", "operation",
                  word_name(OPERATION_WORDS, (int)site->operation), "call", json_name(site->call),
                  "file", json_name(subject->path), "message",
                  json_name(doubt ? arena_format(arena, "%s, but %s", message, doubt) : message),
                  "remedy", json_name(remedy_for(subject, site, scope)), "count", 1);
    json_object_update_new(
        finding,
        json_pack("{so* so* ss*}", "target", site->path ? json_name(site->path) : NULL, "function",
                  *function ? json_name(function) : NULL, "address",
                  site->address ? arena_format(arena, "0x%" PRIx64, site->address) : NULL));
    if (subject->is_library)
        json_object_set_new(finding, "library", json_true());
    if (source.file && source.line > 0 && site->address)
        json_object_update_new(finding, json_pack("{so si}", "source_file", json_name(source.file),
                                                  "source_line", source.line));
    return finding;
}

/* One that stands for several has no function, so that accepting one function hides no other. */
static void add_finding(Grading *grading, const Site *site)
{
    const Symbol *symbol = image_function_at(&grading->image, site->address);
    const char *function = site->address && symbol ? symbol->name ?: "" : "";
    const char *foreign = whose_code(grading, site->address, function);
    const char *doubt = site->is_denied && !grading->subject->is_library ? site->doubt
                                                                         : foreign ?: site->doubt;
    const char *key = arena_format(grading->subject->arena, "%d%d%s", !foreign, !doubt, site->call);
    if (!json_object_get(grading->alike, key))
        json_object_set_new_nocheck(grading->alike, key, json_array());
    json_t *alike = json_object_get(grading->alike, key);
    if (json_array_size(alike) < (foreign ? 1 : MOST_OF_ONE_CALL)) {
        json_t *finding = finding_for(grading, site, function, doubt);
        json_array_append(alike, finding);
        json_array_append_new(grading->findings, finding);
        return;
    }
    json_t *last = json_array_get(alike, json_array_size(alike) - 1);
    json_t *count = json_object_get(last, "count");
    json_integer_set(count, json_integer_value(count) + 1);
    if (!equal(json_text_at(last, "function"), function))
        json_object_del(last, "function");
}

/* NULL where the lack of names costs nothing. */
static const char *lost_with_names(const Grading *grading)
{
    const Image *image = &grading->image;
    if (image->has_symbols || grading->subject->is_library)
        return NULL;
    if (image->is_go || image->has_rust || (image->is_static && image->has_thread_storage))
        return "its own code cannot be told from its runtime";
    return grading->subject->tool->scan.denied.count ? "`deny_symbols` finds only imports" : NULL;
}

json_t *grade_file(const Subject *subject)
{
    SCOPED_JSON json_t *alike = json_object();
    Grading grading = {subject, .findings = json_array(), .alike = alike};
    Sites sites = {0};
    Strings brought_in = {0};
    Error error;
    bool is_read = image_open(&grading.image, subject->arena, subject->path, &error) &&
                   sites_find(&grading.image, subject->tool->scan.denied, &sites, &error);
    find_own_code(&grading);
    for_each(site, sites) {
        if (site->operation == OPERATION_EXEC && !strings_contain(brought_in, site->call))
            list_add(subject->arena, &brought_in, site->call);
        else if (site->operation != OPERATION_EXEC && !is_declared(subject, site))
            add_finding(&grading, site);
    }
    json_t *graded =
        json_pack("{so so ss* so*}", "findings", grading.findings, "brings_in",
                  json_names(brought_in), "stripped", is_read ? lost_with_names(&grading) : NULL,
                  "fault", is_read ? NULL : json_name(error.message));
    image_close(&grading.image);
    return graded;
}
