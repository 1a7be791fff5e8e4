/* Takes the redacted arguments out of a reply that has been through its rules. */
#pragma once

#include "base/scrub.h"
#include "output/reply.h"

/* It works inside each JSON value or line of text, so that the rows stay what they were. */
void reply_redact(Reply *reply, const Scrubber *scrubber);
