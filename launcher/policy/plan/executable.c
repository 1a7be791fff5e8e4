#include "policy/plan/executable.h"

#include <elf.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    SCRIPT_HEAD = 256, /* as much as the kernel reads */
    MAX_SEGMENTS = 64,
    MAX_DYNAMIC_ENTRIES = 512,
};

typedef struct {
    int fd;
    size_t count;
    Elf64_Phdr segments[MAX_SEGMENTS];
} Image;

static size_t read_items(int fd, uint64_t offset, void *items, size_t item_size, size_t most)
{
    ssize_t got = offset > INT64_MAX ? -1 : pread(fd, items, item_size * most, (off_t)offset);
    return got < 0 ? 0 : (size_t)got / item_size;
}

static const char *read_string(Arena *arena, int fd, uint64_t offset)
{
    char text[PATH_MAX];
    *text = '\0';
    size_t size = read_items(fd, offset, text, 1, sizeof text);
    return memchr(text, '\0', size) && *text ? arena_copy(arena, text) : NULL;
}

static const Elf64_Phdr *find_segment(const Image *image, Elf64_Word type)
{
    for (size_t i = 0; i < image->count; i++)
        if (image->segments[i].p_type == type)
            return &image->segments[i];
    return NULL;
}

static uint64_t file_offset(const Image *image, Elf64_Addr address)
{
    for (const Elf64_Phdr *load = image->segments; load < image->segments + image->count; load++)
        if (load->p_type == PT_LOAD && address - load->p_vaddr < load->p_filesz)
            return load->p_offset + (address - load->p_vaddr);
    return INT64_MAX;
}

static void read_dynamic(Arena *arena, const Image *image, Executable *executable)
{
    const Elf64_Phdr *segment = find_segment(image, PT_DYNAMIC);
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t count =
        segment ? read_items(image->fd, segment->p_offset, entries, sizeof *entries, COUNT(entries))
                : 0;
    uint64_t strings = INT64_MAX;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == DT_STRTAB)
            strings = file_offset(image, entries[i].d_un.d_ptr);

    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        Elf64_Sxword tag = entries[i].d_tag;
        const char *text = tag == DT_NEEDED || tag == DT_RUNPATH || tag == DT_RPATH
                               ? read_string(arena, image->fd, strings + entries[i].d_un.d_val)
                               : NULL;
        if (text && tag == DT_NEEDED)
            list_add(arena, &executable->libraries, text);
        else if (text)
            executable->library_path = text;
    }
}

static Executable read_script(Arena *arena, char *line)
{
    line[strcspn(line, "\n")] = '\0';
    for (size_t end = strlen(line); end && strchr(" \t", line[end - 1]);)
        line[--end] = '\0';
    line += strspn(line, " \t");
    size_t length = strcspn(line, " \t");
    const char *argument = line + length + strspn(line + length, " \t");
    return (Executable){
        .format = length ? FORMAT_SCRIPT : FORMAT_OTHER,
        .interpreter = length ? arena_slice(arena, line, length) : NULL,
        .argument = *argument ? arena_copy(arena, argument) : NULL,
    };
}

static Executable read_head(Arena *arena, Image *image)
{
    union {
        char text[SCRIPT_HEAD + 1];
        Elf64_Ehdr elf;
    } head = {0};
    read_items(image->fd, 0, head.text, 1, SCRIPT_HEAD);
    if (strncmp(head.text, "#!", 2) == 0)
        return read_script(arena, head.text + 2);
    if (memcmp(head.elf.e_ident, ELFMAG, SELFMAG) != 0 ||
        head.elf.e_ident[EI_CLASS] != ELFCLASS64 ||
        (head.elf.e_type != ET_EXEC && head.elf.e_type != ET_DYN))
        return (Executable){FORMAT_OTHER};

    image->count = read_items(image->fd, head.elf.e_phoff, image->segments, sizeof(Elf64_Phdr),
                              head.elf.e_phnum < MAX_SEGMENTS ? head.elf.e_phnum : MAX_SEGMENTS);
    const Elf64_Phdr *loader = find_segment(image, PT_INTERP);
    return (Executable){FORMAT_ELF, loader ? read_string(arena, image->fd, loader->p_offset) : NULL,
                        .machine = head.elf.e_machine};
}

Executable executable_start(Arena *arena, int fd)
{
    Image image = {.fd = fd};
    return read_head(arena, &image);
}

Executable executable_read(Arena *arena, int fd)
{
    Image image = {.fd = fd};
    Executable executable = read_head(arena, &image);
    read_dynamic(arena, &image, &executable);
    return executable;
}
