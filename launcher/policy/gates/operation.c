/* An `operation` argument may not ask for more than the tool's level. */
#include "base/fold.h"
#include "base/value.h"
#include "policy/gates/checks.h"
#include "policy/manifest/words.h"

bool gate_operation(const GateInput *input, const Tool *tool, json_t *arguments, Error *error)
{
    const char *name;
    json_t *argument;
    json_object_foreach(arguments, name, argument) {
        const json_t *item;
        for (size_t i = 0; names_alike(name, "operation") && (item = value_item(argument, i));
             i++) {
            const Word *level =
                word_find(LEVEL_WORDS, fold_text(input->arena, json_string_value(item) ?: ""));
            gate_cite(input, tool->level.line ?: tool->line);
            if (level && level->value > tool->level.value)
                return fail_at(error, REASON_OPERATION_MISMATCH, tool->level.line ?: tool->line,
                               "the argument `%s` asks for %s, and %s is a %s tool; use a tool of "
                               "that level",
                               name, level->word, tool->name.text,
                               word_name(LEVEL_WORDS, tool->level.value));
        }
    }
    return true;
}
