#include "base/status.h"

const char *apo_status_text(apo_status status) {
    switch (status) {
    case APO_OK: return "no error";
    case APO_EINVAL: return "invalid argument";
    case APO_ENOMEM: return "not enough memory";
    case APO_ECANCELLED: return "interrupted";
    case APO_ENUMERIC: return "the numbers are too large or too small to compute with";
    case APO_ESTORE: return "the campaign file cannot be used";
    case APO_ESCRIPT: return "error in a script";
    case APO_EINCOMPLETE: return "incomplete statement";
    case APO_EEXHAUSTED: return "no untried setting is left";
    case APO_ETIMEOUT: return "out of time";
    case APO_EMETHOD: return "no such method";
    case APO_EWAITING: return "the strategy is waiting for results";
    case APO_EBUSY: return "the campaign is being run already";
    case APO_PENDING: return "not finished yet";
    }
    return "unknown status";
}
