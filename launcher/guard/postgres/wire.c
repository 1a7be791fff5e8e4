#include "guard/postgres/wire.h"

uint32_t wire_number(const char *bytes, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)bytes[i];
    return number;
}

PacketState packet_take(Channel *channel, size_t most, Packet *packet)
{
    const char *data = channel_data(channel);
    if (channel_size(channel) < HEAD_SIZE)
        return PACKET_PARTIAL;
    size_t length = wire_number(data + 1, 4);
    *packet = (Packet){*data, data + HEAD_SIZE, length - 4};
    if (length < 4 || length > most)
        return PACKET_MALFORMED;
    if (channel_size(channel) <= length)
        return PACKET_PARTIAL;
    channel_take(channel, length + 1);
    return PACKET_WHOLE;
}

Bytes packet_bytes(Packet *packet, size_t size)
{
    packet->is_malformed |= size > packet->left;
    Bytes bytes = {(char *)packet->at, packet->is_malformed ? 0 : size};
    packet->at += bytes.size;
    packet->left -= bytes.size;
    return bytes;
}

uint32_t packet_number(Packet *packet, size_t size)
{
    Bytes bytes = packet_bytes(packet, size);
    return wire_number(bytes.data, bytes.size);
}

const char *packet_text(Packet *packet)
{
    Bytes bytes = packet_bytes(packet, strnlen(packet->at, packet->left) + 1);
    return bytes.size ? bytes.data : "";
}

bool packet_is_done(const Packet *packet)
{
    return !packet->is_malformed && !packet->left;
}

const char *packet_field(Packet packet, char code)
{
    for (uint32_t next; (next = packet_number(&packet, 1));) {
        const char *text = packet_text(&packet);
        if (next == (uint32_t)code)
            return text;
    }
    return "";
}

static void write_number(char *place, uint32_t number, size_t size)
{
    for (size_t i = size; i-- > 0; number >>= 8)
        place[i] = (char)number;
}

void put_number(Channel *channel, uint32_t number, size_t size)
{
    write_number(buffer_extend(&channel->out, size), number, size);
}

void put_text(Channel *channel, const char *text)
{
    channel_put(channel, text, strlen(text) + 1);
}

size_t put_begin(Channel *channel, char type)
{
    channel_put(channel, &type, type != 0);
    put_number(channel, 0, 4);
    return channel->out.size - 4;
}

void put_end(Channel *channel, size_t begun)
{
    write_number(channel->out.data + begun, (uint32_t)(channel->out.size - begun), 4);
}

void put_packet(Channel *channel, char type, const void *body, size_t size)
{
    size_t begun = put_begin(channel, type);
    channel_put(channel, body, size);
    put_end(channel, begun);
}

static void put_field(Channel *channel, char code, const char *text)
{
    channel_put(channel, &code, 1);
    put_text(channel, text);
}

void put_error(Channel *channel, WireError error)
{
    char position[16];
    snprintf(position, sizeof position, "%d", error.position);
    size_t begun = put_begin(channel, 'E');
    put_field(channel, 'S', error.severity);
    put_field(channel, 'V', error.severity);
    put_field(channel, 'C', error.sqlstate);
    put_field(channel, 'M', error.message);
    if (error.position)
        put_field(channel, 'P', position);
    put_text(channel, "");
    put_end(channel, begun);
}
