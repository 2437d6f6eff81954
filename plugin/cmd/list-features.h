/* SPDX-License-Identifier: LGPL-2.1 */
/* list features: what this kernel and this user can do, and what would unlock the rest. */
#ifndef SF_CMD_LIST_FEATURES_H
#define SF_CMD_LIST_FEATURES_H

#include "base/out.h"

/* With @json, prints one array. */
void sf_features_list(struct sf_out *out, bool json);

#endif
