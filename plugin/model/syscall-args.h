/* SPDX-License-Identifier: LGPL-2.1 */
/* The tracepoints of system calls store each argument as an unsigned long, whatever its type. */
#ifndef SF_MODEL_SYSCALL_ARGS_H
#define SF_MODEL_SYSCALL_ARGS_H

struct tep_format_field;

/* The size that @arg is declared with, if it is such an argument and its type is signed; else 0. */
unsigned int sf_signed_syscall_arg(const struct tep_format_field *arg);

#endif
