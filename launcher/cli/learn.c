/* reach learn */
#include <ctype.h>
#include <fcntl.h>

#include "base/path.h"
#include "ci/learn/learn.h"
#include "cli/commands.h"

static const char *name_for(Arena *arena, const char *program)
{
    char *name = arena_format(arena, "%.64s", *path_name(program) ? path_name(program) : "tool");
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    return name;
}

/* Quotes only where YAML could take it for something else. What YAML cannot hold is escaped. */
static void print_scalar(const json_t *value)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *text = json_string_value(value);
    bool is_plain =
        text && (isalnum((unsigned char)*text) || *text == '/') && strcasecmp(text, "null") != 0;
    for (const char *at = text; is_plain && *at; at++)
        is_plain = isalnum((unsigned char)*at) || strchr("/._-", *at);
    bool is_visible = !text || equal(printable(&arena, text), text);
    SCOPED_MEMORY char *quoted =
        allocated(json_dumps(value, JSON_ENCODE_ANY | (is_visible ? 0 : JSON_ENSURE_ASCII)));
    fputs(is_plain ? text : quoted, stdout);
}

static void print_mapping(json_t *mapping, int indent, const char *lead)
{
    const char *key;
    json_t *value;
    json_object_foreach(mapping, key, value) {
        printf("%*s%s:", indent, lead, key);
        lead = "";
        if (json_is_object(value)) {
            putchar('\n');
            print_mapping(value, indent + 2, "");
            continue;
        }
        for (size_t i = 0; i < json_array_size(value); i++) {
            printf("\n%*s  - ", indent, "");
            print_scalar(json_array_get(value, i));
        }
        if (!json_array_size(value)) {
            putchar(' ');
            print_scalar(value);
        }
        putchar('\n');
    }
}

static void print_draft(json_t *draft)
{
    size_t index;
    const json_t *line;
    puts("# Drafted from one run. Another input may need more.");
    json_array_foreach(json_object_get(draft, "notes"), index, line) {
        print_line(stdout, "# Not whole: %s", json_string_value(line));
        print_line(stderr, "reach: the draft is not whole: %s", json_string_value(line));
    }
    json_array_foreach(json_object_get(draft, "advice"), index, line)
        print_line(stdout, "# Advice: %s", json_string_value(line));
    puts("version: \"1.0\"\nreach:");
    json_t *source;
    json_array_foreach(json_object_get(draft, "data"), index, source) {
        fputs(index ? "" : "  data:\n", stdout);
        print_mapping(source, 6, "- ");
    }
    puts("  tools:");
    print_mapping(json_object_get(draft, "tool"), 6, "- ");
}

/* The command's own output goes to standard error, so that the draft can be saved as it is. */
static int run(Arena *arena, const Arguments *arguments)
{
    LearnOptions options = {option_value(arguments, "tool")
                                ?: name_for(arena, arguments->operands.items[0]),
                            arguments->operands, option_values(arena, arguments, "pass-env"),
                            option_value(arguments, "allow-effects")};
    Error error;
    SCOPED_FD int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    SCOPED_JSON json_t *draft = learn(arena, &options, &error);
    dup2(output, STDOUT_FILENO);
    if (!draft)
        return trouble(&error);
    if (option_value(arguments, "json"))
        print_json(json_incref(draft));
    else
        print_draft(draft);
    return json_array_size(json_object_get(draft, "notes")) ? STATUS_FINDINGS : STATUS_FINE;
}

const Command COMMAND_LEARN = {
    "learn",
    {"reach learn -- COMMAND [ARG...]",
     "Watches a run, and prints the smallest manifest under which it is clean.\nThe command may "
     "read "
     "all that you may. The exit status is 1 where the draft is not whole.",
     "reach learn --tool report -- python3 report.py",
     (const Option[]){{"tool", "NAME", "the tool's name; else its program's"},
                      {"allow-effects", NULL, "let its writes and connections really happen"},
                      {"pass-env", "NAME", "hand on this variable", .repeats = true},
                      OPTION_JSON,
                      {0}},
     .ends_at_operand = true},
    1,
    run,
    .optional_operands = ANY_OPERANDS,
};
