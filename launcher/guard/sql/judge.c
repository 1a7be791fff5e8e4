#include "guard/sql/judge.h"

#include "audit/journal/request_counts.h"
#include "policy/manifest/words.h"

#define MOST_STACK (4 * MIB)

void walk_children(Judge *judge, const void *node)
{
    const ProtobufCMessageDescriptor *kind = ((const ProtobufCMessage *)node)->descriptor;
    for (size_t place = 0; place < kind->n_fields; place++) {
        const ProtobufCFieldDescriptor *field = &kind->fields[place];
        const void *value = (const char *)node + field->offset;
        const void *quantifier = (const char *)node + field->quantifier_offset;
        if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
            ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
             *(const uint32_t *)quantifier != field->id))
            continue;
        if (field->label != PROTOBUF_C_LABEL_REPEATED)
            judge->walk(judge, *(ProtobufCMessage *const *)value);
        else
            for (size_t i = 0; i < *(const size_t *)quantifier; i++)
                judge->walk(judge, (*(ProtobufCMessage * *const *)value)[i]);
    }
}

void object_to(Judge *judge, const Objection *objection)
{
    Objection *first = &judge->judgement->objection;
    if (first->hint || (first->sqlstate && !objection->hint))
        return;
    *first = *objection;
    if (!judge->view)
        return;
    const char *way = arena_format(judge->arena, "%s.%s", json_text_at(judge->view, "schema"),
                                   json_text_at(judge->view, "name"));
    first->message = arena_format(judge->arena, "through the view %s: %s", way, first->message);
    if (first->hint)
        first->hint = arena_format(judge->arena, "the view %s leads there; %s", way, first->hint);
    first->position = 0;
}

void note_mistake(Judge *judge, const char *sqlstate, int location, const char *format, ...)
{
    Objection mistake = {sqlstate};
    va_list arguments;
    va_start(arguments, format);
    mistake.message = arena_vformat(judge->arena, format, arguments);
    va_end(arguments);
    for (int at = 0; at <= location && !judge->view && judge->text[at]; at++)
        mistake.position += (judge->text[at] & 0xc0) != 0x80;
    object_to(judge, &mistake);
}

bool spend(Judge *judge, size_t steps)
{
    bool had_more = judge->budget->steps >= 0;
    if ((judge->budget->steps -= (int64_t)steps) >= 0)
        return true;
    if (had_more)
        note_mistake(judge, "54001", -1,
                     "the statement and its views are too complex for Reach to check; split it");
    return false;
}

bool may_go_deeper(Judge *judge)
{
    bool has_room =
        (uintptr_t)judge->budget->stack - (uintptr_t)__builtin_frame_address(0) < MOST_STACK;
    return spend(judge, has_room ? 1 : INT32_MAX);
}

void refuse_outright(Judge *judge, Operation operation, const char *object, const char *instead)
{
    object_to(judge,
              &(Objection){SQLSTATE_REFUSED,
                           arena_format(judge->arena, "Reach refuses %s: %s", object, instead),
                           arena_format(judge->arena, "no grant can allow this: %s", instead),
                           operation, object});
}

bool require_level(Judge *judge, Level level, const char *object, const char *deed)
{
    static const char *const ALLOWED[] = {
        [LEVEL_READ] = "this tool may only query, with statements such as SELECT",
        [LEVEL_WRITE] = "this tool may query and change rows, but not the schema"};
    const SqlTerms *terms = judge->terms;
    judge->judgement->effects.needs |= level == LEVEL_ADMIN ? NEEDS_ADMIN : 0;
    if (terms->level >= level)
        return true;
    const char *message =
        arena_format(judge->arena, "permission denied to %s: %s", deed, ALLOWED[terms->level]);
    const char *hint = arena_format(judge->arena, "declare permission_level: %s%s",
                                    word_name(LEVEL_WORDS, (int)level),
                                    terms->has_side_effect ? "" : ", with a side effect");
    object_to(judge, &(Objection){SQLSTATE_REFUSED, message, hint, OPERATION_WRITE, object});
    return false;
}

void note_object(Judge *judge, Operation operation, const char *object)
{
    Judgement *judgement = judge->judgement;
    Strings *objects = &judgement->objects;
    size_t at = spend(judge, objects->count) ? 0 : objects->count;
    while (object && at < objects->count && !equal(objects->items[at], object))
        at++;
    if (object && at == objects->count)
        list_add(judge->arena, objects, object);
    if (operation == OPERATION_READ || judge->is_only_planned ||
        judgement->operation == OPERATION_WRITE)
        return;
    judgement->operation = OPERATION_WRITE;
    if (object) {
        objects->items[at] = objects->items[0];
        objects->items[0] = object;
    }
}

bool may_run_any_code(const Judge *judge)
{
    const SqlTerms *terms = judge->terms;
    return terms->level == LEVEL_ADMIN && terms->catalogue && !table_rules_line(&terms->rules) &&
           !terms->row_limit_line && !terms->is_learning;
}

/* NULL stands for no schema being given. */
static bool is_in_usual_path(Judge *judge, const char *schema)
{
    Catalogue *catalogue = judge->terms->catalogue;
    if (!schema || !catalogue)
        return !schema || equal(schema, "public");
    size_t index;
    const json_t *usual;
    json_array_foreach(catalogue_find(catalogue, ASK_USUAL_PATH, NULL, ""), index, usual)
        if (equal(json_string_value(usual) ?: "", schema))
            return true;
    return false;
}

const Text *list_covers(Judge *judge, Texts allowed, const char *schema, const char *name)
{
    const Text *entry = list_names(allowed, schema, name, false);
    if (entry || !(entry = list_names(allowed, schema, name, true)))
        return entry;
    return is_in_usual_path(judge, schema) ? entry : NULL;
}
