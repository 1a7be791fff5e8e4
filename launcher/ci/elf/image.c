#include "ci/elf/image.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/strings.h"

#define SYSTEM_HEADERS "/usr"
#define RUST_MARK "RUST_BACKTRACE" /* its standard library reads this variable */

/* The one layout of .eh_frame_hdr that linkers write. */
#define UNWIND_TABLE_START "\x01\x1b\x03\x3b"

enum {
    MOST_RANGES = 256
};

/* Less what lies past the end of the file. */
static Range range_of(const Image *image, uint64_t address, uint64_t offset, uint64_t size)
{
    size_t file_size = 0;
    const char *file = elf_rawfile(image->elf, &file_size);
    if (!file || offset > file_size)
        return (Range){address};
    return (Range){address, MIN(MIN(size, file_size - offset), UINT64_MAX - address),
                   (const uint8_t *)file + offset};
}

static bool copy_from(const Image *image, uint64_t address, void *to, size_t size)
{
    const uint8_t *bytes = image_bytes(image, address, size, false);
    return bytes && memcpy(to, bytes, size);
}

static void read_symbol_table(Image *image, Elf_Scn *section, size_t names)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            list_add(image->arena, &image->functions,
                     (Symbol){symbol.st_value, elf_strptr(image->elf, names, symbol.st_name)});
}

/* Even a stripped file lists its functions there, for exceptions. */
static void read_unwind_table(Image *image, uint64_t table)
{
    struct {
        char start[4];
        int32_t frames;
        uint32_t count;
    } head;
    int32_t entry[2];
    if (!table || !copy_from(image, table, &head, sizeof head) ||
        memcmp(head.start, UNWIND_TABLE_START, sizeof head.start) != 0)
        return;
    for (uint64_t i = 0; i < head.count && copy_from(image, table + sizeof head + i * sizeof entry,
                                                     entry, sizeof entry);
         i++)
        list_add(image->arena, &image->functions, (Symbol){table + (uint64_t)(int64_t)entry[0]});
    image->lists_all_functions = !image->is_go;
}

static const char *imported_name(const Image *image, const uint64_t *tags, uint64_t index)
{
    Elf64_Sym symbol;
    if (!index ||
        !copy_from(image, tags[DT_SYMTAB] + index * sizeof symbol, &symbol, sizeof symbol) ||
        symbol.st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT ||
        symbol.st_name >= tags[DT_STRSZ])
        return NULL;
    const uint8_t *names = image_bytes(image, tags[DT_STRTAB], tags[DT_STRSZ], false);
    return names && !names[tags[DT_STRSZ] - 1] ? (const char *)names + symbol.st_name : NULL;
}

static void read_relocations(Image *image, const uint64_t *tags, uint64_t table, uint64_t size)
{
    Elf64_Rela entry;
    for (uint64_t at = 0; at < size && copy_from(image, table + at, &entry, sizeof entry);
         at += sizeof entry) {
        const char *name = imported_name(image, tags, ELF64_R_SYM(entry.r_info));
        uint64_t pointer = image->machine == EM_X86_64 ? R_X86_64_64 : R_AARCH64_ABS64;
        if (name)
            list_add(image->arena, &image->imports,
                     (Import){entry.r_offset, name, ELF64_R_TYPE(entry.r_info) == pointer});
    }
}

/* As the loader reads them. */
static void read_imports(Image *image, uint64_t dynamic)
{
    uint64_t tags[DT_NUM] = {0};
    Elf64_Dyn entry;
    for (; dynamic && copy_from(image, dynamic, &entry, sizeof entry) && entry.d_tag != DT_NULL;
         dynamic += sizeof entry)
        if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
            tags[entry.d_tag] = entry.d_tag == DT_NEEDED ? true : entry.d_un.d_val;
    image->is_static = !tags[DT_NEEDED];
    read_relocations(image, tags, tags[DT_RELA], tags[DT_RELASZ]);
    read_relocations(image, tags, tags[DT_JMPREL], tags[DT_PLTRELSZ]);
}

/* The addresses are of two segments, or 0. */
static void read_symbols(Image *image, uint64_t dynamic, uint64_t unwind_table)
{
    bool has_read[2] = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) ||
            has_read[header.sh_type == SHT_SYMTAB])
            continue;
        has_read[header.sh_type == SHT_SYMTAB] = true;
        read_symbol_table(image, section, header.sh_link);
    }
    image->has_symbols = has_read[true];
    read_unwind_table(image, unwind_table);
    read_imports(image, dynamic);
    image_sort_functions(image);
}

static void read_sections(Image *image)
{
    size_t names = 0;
    elf_getshdrstrndx(image->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        const char *name = elf_strptr(image->elf, names, header.sh_name) ?: "";
        image->is_go = image->is_go || equal(name, ".go.buildinfo");
        if (header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_EXECINSTR) ||
            image->code.count == MOST_RANGES)
            continue;
        Range code = range_of(image, header.sh_addr, header.sh_offset, header.sh_size);
        code.holds_stubs = starts_with(name, ".plt");
        list_add(image->arena, &image->code, code);
    }
}

static void read_segments(Image *image)
{
    uint64_t dynamic = 0;
    uint64_t unwind_table = 0;
    GElf_Phdr header;
    for (int i = 0; i < MOST_RANGES && gelf_getphdr(image->elf, i, &header); i++) {
        Range range = range_of(image, header.p_vaddr, header.p_offset, header.p_filesz);
        range.is_constant = !(header.p_flags & PF_W);
        if (header.p_type == PT_LOAD)
            list_add(image->arena, &image->segments, range);
        if (header.p_type == PT_LOAD && range.bytes)
            image->has_rust |=
                memmem(range.bytes, range.size, RUST_MARK, strlen(RUST_MARK)) != NULL;
        dynamic = header.p_type == PT_DYNAMIC ? header.p_vaddr : dynamic;
        unwind_table = header.p_type == PT_GNU_EH_FRAME ? header.p_vaddr : unwind_table;
        image->has_thread_storage = image->has_thread_storage || header.p_type == PT_TLS;
    }
    read_symbols(image, dynamic, unwind_table);
}

static bool has_all_its_code(const Image *image)
{
    for_each(code, image->code)
        if (code->size && image_bytes(image, code->address, code->size, false) != code->bytes)
            return false;
    for_each(segment, image->segments)
        if (!segment->bytes)
            return false;
    return image->code.count;
}

bool image_open(Image *image, Arena *arena, const char *path, Error *error)
{
    struct stat status;
    GElf_Ehdr header;
    *image = (Image){arena, open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    if (image->fd < 0 || fstat(image->fd, &status) < 0)
        return fail(error, REASON_USAGE, "%m; build it, or make it readable");
    elf_version(EV_CURRENT);
    image->elf = S_ISREG(status.st_mode) ? elf_begin(image->fd, ELF_C_READ_MMAP, NULL) : NULL;
    if (!image->elf || !gelf_getehdr(image->elf, &header))
        return fail(error, REASON_USAGE, "it is not an ELF file");
    image->machine = header.e_machine;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        (image->machine != EM_X86_64 && image->machine != EM_AARCH64))
        return fail(error, REASON_USAGE, "it is for neither x86-64 nor AArch64");
    read_sections(image);
    read_segments(image);
    if (!has_all_its_code(image))
        return fail(error, REASON_USAGE,
                    "it is cut short or packed, or has no section of code; build it again");
    image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    return true;
}

void image_close(Image *image)
{
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    if (image->arena)
        close_fd(&image->fd);
}

static const Range *segment_at(const Image *image, uint64_t address)
{
    for_each(segment, image->segments)
        if (address >= segment->address && address - segment->address < segment->size)
            return segment;
    return NULL;
}

const uint8_t *image_bytes(const Image *image, uint64_t address, uint64_t size, bool if_constant)
{
    const Range *segment = segment_at(image, address);
    if (!segment || size > segment->size - (address - segment->address) ||
        (if_constant && !segment->is_constant))
        return NULL;
    return segment->bytes + (address - segment->address);
}

const char *image_string(const Image *image, uint64_t address)
{
    const Range *segment = segment_at(image, address);
    if (!segment || !segment->is_constant)
        return NULL;
    uint64_t offset = address - segment->address;
    const char *text = (const char *)segment->bytes + offset;
    return memchr(text, '\0', MIN(segment->size - offset, PATH_MAX)) ? text : NULL;
}

/* The plainest of several names for one function comes last. */
static int in_order(const void *a, const void *b)
{
    const Symbol *left = a;
    const Symbol *right = b;
    if (left->address != right->address)
        return left->address < right->address ? -1 : 1;
    if (!left->name || !right->name)
        return !!left->name - !!right->name;
    return (int)strnlen(right->name, UINT8_MAX) - (int)strnlen(left->name, UINT8_MAX);
}

void image_sort_functions(Image *image)
{
    if (image->functions.count)
        qsort(image->functions.items, image->functions.count, sizeof(Symbol), in_order);
}

const Symbol *image_function_at(const Image *image, uint64_t address)
{
    size_t low = 0;
    for (size_t high = image->functions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (image->functions.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &image->functions.items[low - 1] : NULL;
}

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
SourceLine image_source_line(const Image *image, uint64_t address)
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
