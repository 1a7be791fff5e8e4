/* Words and phrases that people use for one thing at work, in English and Chinese. */
#pragma once

/* Each row has them with `|` between, and a Chinese word has at most two characters. NULL ends it.
 */
extern const char *const SYNONYMS[];
