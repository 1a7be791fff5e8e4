/* A program's file, as the plan and the scanner read it. */
#include "ci/elf/sites.h"
#include "policy/plan/executable.h"
#include "support.h"

void fuzz(Arena *arena, Bytes input)
{
    SCOPED_FD int file = sealed_file(input.data, input.size);
    SCOPED(image_close) Image image = {0};
    Texts denied = {(Text[]){{"mail_*"}}, 1};
    Sites sites = {0};
    Error error;
    executable_read(arena, file);
    if (!image_open(&image, arena, fd_path(file).text, &error) ||
        !sites_find(&image, denied, &sites, &error)) {
        expect(*error.message);
        return;
    }
    for_each(site, sites) {
        const Symbol *function = image_function_at(&image, site->address);
        SourceLine source = image_source_line(&image, site->address);
        expect(!function || function->address <= site->address);
        /* Each text has to end within the file. */
        arena_format(arena, "%s%s%s%s", site->call, site->path ?: "", source.file ?: "",
                     function ? function->name ?: "" : "");
    }
}
