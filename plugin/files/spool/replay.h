/* SPDX-License-Identifier: LGPL-2.1 */
/* A spool as a source of records. */
#ifndef SF_SPOOL_REPLAY_H
#define SF_SPOOL_REPLAY_H

#include "files/spool/decode.h"

/* @spool must outlive the source, which owns *@manifest. @live is as in struct sf_decoder. */
int sf_replay_open(const struct sf_spool *spool, bool live, struct sf_source **source,
		   const struct sf_manifest **manifest, struct sf_error *err);

#endif
