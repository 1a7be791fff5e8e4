/* Which of the server's settings a tool may change and read. */
#pragma once

#include "guard/sql/judge.h"

/* `value` is NULL where it is not a constant. */
void change_setting(Judge *judge, const char *name, const char *value);
/* For set_config() and current_setting(). False for any other call. */
bool use_setting_function(Judge *judge, const PgQuery__FuncCall *call);
/* Whether a list of transaction modes has READ WRITE. */
bool modes_ask_to_write(Judge *judge, SqlNodes modes);
void refuse_read_write(Judge *judge);

NodeRule judge_set, judge_show;
