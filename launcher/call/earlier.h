/* Keeps a reply for later calls, and gives a later call that of an earlier one. */
#pragma once

#include "output/reply_rules.h"
#include "output/result.h"
#include "policy/gates/admission.h"

StoredResult keep_reply(Result *result, const ReplyRules *rules, const Admission *admission);
void take_earlier_reply(Result *result, const ReplyRules *rules, const Repeats *repeats,
                        WithheldSources withheld_sources);
