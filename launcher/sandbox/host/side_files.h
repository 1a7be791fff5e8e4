/* Empty -wal and -shm files for a SQLite database in WAL mode, which a reader needs and may not
 * make. Both functions act only beside a file that is such a database. */
#pragma once

#include <stdbool.h>

/* With the database's owner and mode, or it would keep a writer out. False with errno. */
bool side_file_make(const char *path);
/* Takes those of a database away that are still empty, unless a connection has them open. */
void side_files_remove(const char *path);
