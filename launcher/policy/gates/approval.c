/* A call that needs consent runs only on an approval of this very call, and only once. */
#include "policy/gates/binding.h"
#include "policy/gates/checks.h"

#define ASK_AGAIN "; to ask again, repeat the call with no --approval"

static bool is_usable(const Admission *admission, int line, Error *error)
{
    const Approval *approval = &admission->consent.approval;
    const char *why = json_text_at(approval->decision, "decision_reason");
    switch (approval->state) {
    case APPROVAL_APPROVED:
        return true;
    case APPROVAL_PENDING:
        return fail_at(error, REASON_REQUIRES_APPROVAL, line, "%s needs approval, since %s",
                       admission->tool->name.text,
                       admission->consent.reasons.count ? admission->consent.reasons.items[0].text
                                                        : "the call names one");
    case APPROVAL_DENIED:
        return fail_at(error, REASON_APPROVAL_INVALID, line,
                       "%.200s has denied this call%s%.1000s; do not make it again",
                       json_text_at(approval->decision, "decided_by"), *why ? ": " : "", why);
    default:
        return fail_at(error, REASON_APPROVAL_INVALID, line, "the approval %s is %s" ASK_AGAIN,
                       approval->id, word_name(APPROVAL_WORDS, (int)approval->state));
    }
}

bool gate_approval(const Admission *admission, Approval *approval, Error *error)
{
    const char *named = admission->input.request->approval;
    if (!admission->consent.reasons.count && !named)
        return true;
    int line = admission->consent.reasons.count ? admission->consent.reasons.items[0].line
                                                : admission->tool->line;
    gate_cite(&admission->input, line);
    Approval wanted = binding_of_call(admission);
    Approval found = named ? approval_by_id(admission->input.store, named)
                           : approval_by_binding(admission->input.store, wanted.binding);
    if (named && !found.id)
        return fail_at(error, REASON_APPROVAL_INVALID, line,
                       "there is no approval `%.80s`" ASK_AGAIN, named);
    if (named && !equal(found.binding, wanted.binding))
        return fail_at(error, REASON_APPROVAL_INVALID, line,
                       "the approval %s is for a call with another %s" ASK_AGAIN, found.id,
                       binding_difference(&found, &wanted));
    *approval = found.id ? found : wanted;
    return is_usable(admission, line, error);
}
