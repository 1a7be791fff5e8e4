/* The functions that a file has, and those that it takes from others. Imports are read as the
 * loader reads them. */
#include <gelf.h>

#include "base/text.h"
#include "ci/elf/image.h"

/* The one layout of .eh_frame_hdr that linkers write. */
#define UNWIND_TABLE_START "\x01\x1b\x03\x3b"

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

void image_read_symbols(Image *image, uint64_t dynamic, uint64_t unwind_table)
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
