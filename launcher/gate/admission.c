#include "gate/admission.h"

void admission_free(Admission *admission)
{
    json_decref(admission->arguments);
    if (admission->holds_locks)
        close_fd(&admission->locks);
    *admission = (Admission){0};
}

json_t *admission_json(const Admission *admission)
{
    json_t *object = json_pack("{ss* ss*}", "gate", admission->refused_by, "stage",
                               admission->stage ? admission->stage->name.text : NULL);
    if (admission->risk)
        json_object_set_new(object, "risk", json_integer((json_int_t)admission->risk));
    if (admission->chain.count)
        json_object_set_new(object, "token_chain", chain_ids(admission->chain));
    if (admission->approval.id)
        json_object_set_new(object, "approval_id", json_string(admission->approval.id));
    json_object_update(object, admission->approval.decision);
    return object;
}
