/* What can be done to a file. The BPF programs include this too, so it includes nothing. */
#pragma once

enum {
    RIGHT_READ = 1 << 0, /* a file's content */
    RIGHT_LIST = 1 << 1,
    RIGHT_EXEC = 1 << 2,
    RIGHT_WRITE = 1 << 3,    /* a file's content */
    RIGHT_NAME = 1 << 4,     /* make, remove, rename, link */
    RIGHT_METADATA = 1 << 5, /* mode, owner, times, attributes */
    RIGHT_SOCKET = 1 << 6,   /* the last two, for a socket alone */

    RIGHTS_READ = RIGHT_READ | RIGHT_LIST,
    RIGHTS_RUN = RIGHTS_READ | RIGHT_EXEC,
    RIGHTS_CHANGE = RIGHT_WRITE | RIGHT_NAME | RIGHT_METADATA | RIGHT_SOCKET,
    RIGHTS_WRITE = RIGHTS_READ | RIGHTS_CHANGE,
    RIGHTS_ALL = RIGHTS_RUN | RIGHTS_CHANGE,
};
