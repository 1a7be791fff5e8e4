#include "server/mcp/stdio.h"

#include <fcntl.h>

#define KEPT_END (4 * KIB)

Stdio stdio_open(void)
{
    Stdio stdio = {.output_flags = fcntl(STDOUT_FILENO, F_GETFL)};
    if (!isatty(STDOUT_FILENO)) /* a terminal is the shell's too */
        fcntl(STDOUT_FILENO, F_SETFL, stdio.output_flags | O_NONBLOCK);
    return stdio;
}

void stdio_close(Stdio *stdio)
{
    fcntl(STDOUT_FILENO, F_SETFL, stdio->output_flags);
    buffer_free(&stdio->input);
    buffer_free(&stdio->output);
}

void stdio_read(Stdio *stdio)
{
    if (stdio->taken)
        buffer_drop(&stdio->input, stdio->taken);
    stdio->searched -= stdio->taken;
    stdio->taken = 0;
    if (!stdio->input.size)
        buffer_free(&stdio->input);
    ssize_t got = buffer_read(&stdio->input, STDIN_FILENO);
    if (got > 0 || (got < 0 && errno == EAGAIN))
        return;
    stdio->has_ended = true;
    buffer_add_text(&stdio->input, "\n");
}

static void cut_middle(Stdio *stdio)
{
    Buffer *input = &stdio->input;
    char *cut = input->data + stdio->taken + KEPT_END;
    *cut = '\0';
    memmove(cut + 1, input->data + input->size - KEPT_END, KEPT_END);
    buffer_cut(input, stdio->taken + 2 * KEPT_END + 1);
    stdio->searched = input->size;
    stdio->is_cut = true;
}

bool stdio_take_line(Stdio *stdio, Bytes *line, bool *is_too_long)
{
    Buffer *input = &stdio->input;
    while (stdio->searched < input->size) {
        char *start = input->data + stdio->taken;
        char *end = memchr(input->data + stdio->searched, '\n', input->size - stdio->searched);
        size_t size = (size_t)((end ?: input->data + input->size) - start);
        stdio->searched = stdio->taken + size + (end != NULL);
        if (!end && size > LONGEST_MESSAGE)
            cut_middle(stdio);
        if (!end)
            break;
        *is_too_long = stdio->is_cut || size > LONGEST_MESSAGE;
        stdio->taken = stdio->searched;
        stdio->is_cut = false;
        *end = '\0';
        size_t mark = starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        *line = (Bytes){start + mark, size - mark};
        if (strspn(line->data, " \t\r") < line->size)
            return true;
    }
    return false;
}

bool stdio_write(Stdio *stdio)
{
    Buffer *output = &stdio->output;
    if (!output->size)
        return true;
    ssize_t written =
        write(STDOUT_FILENO, output->data + stdio->written, output->size - stdio->written);
    if (written < 0)
        return errno == EAGAIN;
    stdio->written += (size_t)written;
    if (stdio->written < output->size / 2)
        return true;
    buffer_drop(output, stdio->written);
    stdio->written = 0;
    if (!output->size)
        buffer_free(output);
    return true;
}
