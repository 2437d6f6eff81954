/* SPDX-License-Identifier: LGPL-2.1 */
/* Makes a trace.dat of the spool that a recorder has left. It changes nothing there. */
#ifndef SF_CMD_FINISH_H
#define SF_CMD_FINISH_H

#include "files/spool/spool.h"

/* Prints the counts when it is done. With -EBADMSG, the file has what came before some damage. */
int sf_finish_spool(const struct sf_spool *spool, struct sf_outfile *output, struct sf_error *err);

#endif
