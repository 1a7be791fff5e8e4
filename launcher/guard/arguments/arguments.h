/* The guard's part in the gate `sql`: it answers one question, as policy/gates/sql_reader.h has
 * them. */
#pragma once

#include "base/text.h"
#include "guard/arguments/databases.h"

typedef struct {
    Arena arena;
    json_t *question;
    Databases databases;
} SqlTask;

/* Takes the question, and opens the databases. It reads no SQL, and no page. */
bool arguments_prepare(SqlTask *task, int launcher, Error *error);
/* Once confined, on a stack that sql_read_by_names can use. Sends the answer or the failure. */
void arguments_answer(SqlTask *task, int launcher);
