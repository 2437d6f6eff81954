/* SPDX-License-Identifier: LGPL-2.1 */
/* What trace-cmd-sample-filter calls in the shared object that it loads. */
#ifndef SF_ENTRY_H
#define SF_ENTRY_H

/* Takes a command line without the program's name, and returns the exit status. */
__attribute__((visibility("default"))) int sf_main(int argc, char **argv);

#endif
