#include "guard/sql/by_names.h"

#include "guard/sql/statements.h"

static SqlReading unreadable(Arena *arena, const char *why)
{
    return (SqlReading){arena_format(arena, "it cannot be read: %s", why)};
}

SqlReading sql_read_by_names(Arena *arena, const char *text, const RequestRules *rules, Level level,
                             bool is_portable)
{
    SyntaxError error;
    Tokens tokens;
    if (tokens_read(arena, text, &tokens, &error) != TOKENS_READ)
        return unreadable(arena, error.message);
    const char *difference = is_portable ? tokens_differ_in_dialects(&tokens) : NULL;
    difference = difference ?: tokens_differ_on_server(&tokens, (Lexing){true, true});
    if (difference)
        return (SqlReading){difference};
    const PgQuery__ParseResult *tree = tokens_parse(arena, &tokens, &error);
    if (!tree)
        return unreadable(arena, error.message);
    SqlTerms terms = {*rules, level, true, "its data source", .is_portable = is_portable};
    SqlReading reading = {0};
    for (size_t i = 0; i < tree->n_stmts; i++) {
        Tokens own = tokens_of_statement(&tokens, tree->stmts[i]);
        Judgement judgement = sql_judge(arena, &terms, (SqlStatement){&own, tree->stmts[i]->stmt});
        const Objection *objection = &judgement.objection;
        for_each(table, judgement.tables)
            list_add(arena, &reading.tables, *table);
        if (objection->sqlstate)
            return (SqlReading){objection->message, objection->is_about_table, objection->line,
                                reading.tables};
    }
    return reading;
}
