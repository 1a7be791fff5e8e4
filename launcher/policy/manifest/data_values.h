/* Decoders for the values that only the keys on output, retries and secrets have. */
#pragma once

#include "policy/manifest/decoder.h"

Decoder decode_masks, decode_secrets, add_exit_status, decode_ratio, decode_share;

TextCheck check_field, check_redacted, check_secret_file;
