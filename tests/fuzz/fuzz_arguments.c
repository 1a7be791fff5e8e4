/* A call's arguments, through the gates and into the command. */
#include "base/value.h"
#include "policy/gates/cases.h"
#include "policy/gates/numbers.h"
#include "support.h"

static const char MANIFEST[] =
    "audit: {redact: [password]}\n"
    "agent: {max_identical_calls: 5/minute}\n"
    "risk: {approval_threshold: 50, rules: [{argument: amount, above: 100, add: 60},\n"
    "                                       {argument: note, matches: ['a+b'], add: 60}]}\n"
    "reach:\n"
    "  tools:\n"
    "  - name: t\n"
    "    side_effect: true\n"
    "    require_approval: false\n"
    "    command: [echo, '{table}', '--amount={amount}', '{to}', '{password}']\n"
    "    lock: table\n"
    "    idempotency_key: table\n"
    "    args: {allow_tables: [orders], deny_recipients: ['*@example.com']}\n"
    "    input_schema:\n"
    "      required: [table]\n"
    "      properties:\n"
    "        {table: {}, to: {}, recipient: {}, password: {}, note: {default: x}, day: {format: "
    "date},\n"
    "         amount: {type: number, multipleOf: 0.01}, items: {uniqueItems: true}}\n";

static void check_numbers(Arena *arena, Bytes input)
{
    SCOPED_JSON json_t *sent =
        json_loadb(input.data, input.size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    if (!sent)
        return;
    Bytes text = numbers_write_json(arena, numbers_as_written(arena, input, sent), sent);
    SCOPED_JSON json_t *written = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    expect(json_equal(sent, written));
}

void fuzz(Arena *arena, Bytes input)
{
    SCOPED(store_free) Store store = {arena, .is_in_memory = true, .now_ms = 1};
    Case call = {.request = {"t", .arguments = input, .names.session = "s"}, .times = 1};
    Error outcome;
    check_numbers(arena, input);
    case_dry_run(&call, caller_same_user(), fixed_manifest(MANIFEST), &store, (SqlReader){0},
                 &outcome);
    expect(outcome.reason != REASON_STATE_UNAVAILABLE);
    if (outcome.reason != REASON_OK) {
        expect(*outcome.message);
        return;
    }
    SCOPED_JSON json_t *arguments = json_loadb(input.data, input.size, JSON_ALLOW_NUL, NULL);
    const json_t *table;
    for (size_t i = 0; (table = value_item(json_object_get(arguments, "table"), i)); i++)
        expect(json_string_length(table) == 6 && equal(json_string_value(table), "orders"));
    expect(json_number_value(json_object_get(arguments, "amount")) <= 100);
}
