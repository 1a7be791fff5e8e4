#include "guard/sql/tree.h"

#include <pg_query.h>

static void *take_from_arena(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void leave_to_arena(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

static const void *unpack(Arena *arena, const ProtobufCMessageDescriptor *kind,
                          PgQueryProtobuf packed, const PgQueryError *failure, SyntaxError *error)
{
    ProtobufCAllocator allocator = {take_from_arena, leave_to_arena, arena};
    *error = failure ? (SyntaxError){arena_copy(arena, failure->message), failure->cursorpos}
                     : (SyntaxError){"the statement cannot be read"};
    return failure
               ? NULL
               : protobuf_c_message_unpack(kind, &allocator, packed.len, (uint8_t *)packed.data);
}

const PgQuery__ScanResult *tree_scan(Arena *arena, const char *text, SyntaxError *error)
{
    PgQueryScanResult result = pg_query_scan(text);
    const void *tokens =
        unpack(arena, &pg_query__scan_result__descriptor, result.pbuf, result.error, error);
    pg_query_free_scan_result(result);
    return tokens;
}

const PgQuery__ParseResult *tree_parse_sql(Arena *arena, const char *text, SyntaxError *error)
{
    PgQueryProtobufParseResult result = pg_query_parse_protobuf(text);
    const void *tree =
        unpack(arena, &pg_query__parse_result__descriptor, result.parse_tree, result.error, error);
    pg_query_free_protobuf_parse_result(result);
    return tree;
}

int tree_grammar_version(void)
{
    return PG_VERSION_NUM / 10000;
}

const char *node_name(const SqlNode *node)
{
    const PgQuery__String *string = AS(node, string, STRING);
    return string ? string->sval : NULL;
}

const char *name_from_end(SqlNodes names, size_t back)
{
    return back < names.count ? node_name(names.items[names.count - 1 - back]) : NULL;
}

const char *node_constant(Arena *arena, const SqlNode *node)
{
    const PgQuery__TypeCast *cast = AS(node, type_cast, TYPE_CAST);
    if (cast && equal(name_from_end(NODES(cast->type_name, names), 0), "text"))
        node = cast->arg;
    const PgQuery__AConst *constant = AS(node, a_const, A_CONST);
    if (constant && constant->val_case == PG_QUERY__A__CONST__VAL_IVAL)
        return arena_format(arena, "%d", constant->ival->ival);
    return constant && constant->val_case == PG_QUERY__A__CONST__VAL_SVAL ? constant->sval->sval
                                                                          : NULL;
}
