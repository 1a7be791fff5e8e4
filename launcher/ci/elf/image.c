#include "ci/elf/image.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/text.h"

#define RUST_MARK "RUST_BACKTRACE" /* its standard library reads this variable */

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
    image_read_symbols(image, dynamic, unwind_table);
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
    return has_all_its_code(image) ||
           fail(error, REASON_USAGE,
                "it is cut short or packed, or has no section of code; build it again");
}

void image_close(Image *image)
{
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
