#include "call/output_rules.h"

#include "output/sizes.h"

static Amount token_budget(Amount budget, const Stage *stage)
{
    return stage && stage->token_share.line
               ? (Amount){budget.value * stage->token_share.value / 1000, stage->token_share.line}
               : budget;
}

ReplyRules reply_rules_of(const Call *call)
{
    const Admission *admission = &call->admission;
    const Redaction *redaction = &admission->redaction;
    return (ReplyRules){
        .tool = &admission->tool->output,
        .tool_line = admission->tool->line,
        .has_side_effect = admission->tool->side_effect.value,
        .masks_fully = admission->history.masks_fully,
        .mask_key = admission->charges.mask_key,
        .has_secrets = call->secrets.count,
        .redactor = redaction->redacts_output ? &redaction->scrubber : NULL,
        .session = &call->manifest.session,
        .token_budget = token_budget(call->manifest.session.tokens, admission->scope.stage),
        .is_plain = !call->route->captures_output || call->route->is_plain,
        .is_for_mcp = call->route->is_for_mcp,
        .is_kept = admission->repeats.own.key,
    };
}

bool gathers_output(const Call *call)
{
    ReplyRules rules = reply_rules_of(call);
    return call->route->captures_output || tool_is_served(call->admission.tool) ||
           output_is_filtered(rules.tool) || call->admission.tool->repeats.retry.line ||
           rules.is_kept || has_size_limit(&rules);
}
