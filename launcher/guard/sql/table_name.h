/* A table as a statement names it. */
#pragma once

typedef struct {
    const char *schema; /* NULL where the text gives none */
    const char *name;
} TableName;
