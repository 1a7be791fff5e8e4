#include "ci/elf/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/path.h"
#include "base/text.h"

#define SYSTEM_HEADERS "/usr"

static Dwarf_Word number_in(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
    return number;
}

static bool is_in_system_header(const char *file)
{
    return path_below(file, SYSTEM_HEADERS) && strstr(file, "/include/");
}

/* `open` may be an inline function of the C library's, and its caller is what is wanted. */
static SourceLine leave_headers(Dwarf_Die *unit, uint64_t address, SourceLine place)
{
    SCOPED_MEMORY Dwarf_Die *scopes = NULL;
    SCOPED_MEMORY Dwarf_Die *outer = NULL;
    Dwarf_Files *files;
    if (dwarf_getscopes(unit, address, &scopes) <= 0 || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return place;
    int count = dwarf_getscopes_die(scopes, &outer);
    for (int i = 0; i < count && is_in_system_header(place.file); i++)
        if (dwarf_tag(&outer[i]) == DW_TAG_inlined_subroutine)
            place =
                (SourceLine){dwarf_filesrc(files, number_in(&outer[i], DW_AT_call_file), NULL, NULL)
                                 ?: place.file,
                             (int)number_in(&outer[i], DW_AT_call_line)};
    return place;
}

/* Unit by unit, since clang writes no index of addresses. */
SourceLine lines_find(const Image *image, uint64_t address)
{
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         image->dwarf && dwarf_get_units(image->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Line *line =
            dwarf_haspc(&unit, address) > 0 ? dwarf_getsrc_die(&unit, address) : NULL;
        SourceLine place = {line ? dwarf_linesrc(line, NULL, NULL) : NULL};
        if (!place.file || dwarf_lineno(line, &place.line) != 0)
            continue;
        if (is_in_system_header(place.file))
            place = leave_headers(&unit, address, place);
        Dwarf_Attribute attribute;
        const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
        if (folder && *folder == '/')
            place.file = path_join(image->arena, folder, place.file);
        return place;
    }
    return (SourceLine){0};
}
