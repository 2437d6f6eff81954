// SPDX-License-Identifier: LGPL-2.1
#define HAVE_DECL_BASENAME 1 /* else libiberty declares its own */
#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#undef ARRAY_SIZE /* libiberty has one too */
#include "symbols/symtab.h"

/* Back references let a short name expand without bound. Real ones reach some tens of kilobytes. */
#define MAX_DEMANGLED (256 * 1024UL)

struct output {
	SF_VEC(char) text;
	jmp_buf too_long;
};

static void append(const char *text, size_t len, void *context)
{
	struct output *out = context;

	if (!len)
		return;
	if (out->text.count + len > MAX_DEMANGLED)
		longjmp(out->too_long, 1);
	out->text.at = sf_vec_grow(out->text.at, &out->text.room, out->text.count + len, 1);
	memcpy(out->text.at + out->text.count, text, len);
	out->text.count += len;
}

static bool demangle(struct output *out, const char *mangled, const char *version)
{
	if (setjmp(out->too_long))
		return false;
	/* Rust goes first, since its older names are valid C++ too. */
	if (!rust_demangle_callback(mangled, 0, append, out)) {
		out->text.count = 0;
		if (!cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI, append, out))
			return false;
	}
	append(version, strlen(version), out);
	return out->text.count;
}

/* Two underscores stand for a dot, and $XX for any other character. */
static const struct sf_name *demangle_ocaml(struct sf_session *session, const char *text)
{
	sf_cleanup(free) char *name = sf_alloc(strlen(text), 1);
	char *to = name;

	for (text += strlen("caml"); *text; text++) {
		if (text[0] == '_' && text[1] == '_') {
			*to++ = '.';
			text++;
		} else if (text[0] == '$' && isxdigit((u8)text[1]) && isxdigit((u8)text[2])) {
			*to++ = (char)strtoul((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		} else {
			*to++ = *text;
		}
	}
	return sf_session_str(session, name);
}

const struct sf_name *sf_demangle(struct sf_session *session, const char *text)
{
	sf_cleanup(free) char *mangled = NULL;
	struct output out = { 0 };
	const struct sf_name *name;
	size_t len;

	if (sf_is_ocaml(text))
		return demangle_ocaml(session, text);
	if (!sf_is_mangled(text))
		return sf_session_str(session, text);
	len = strcspn(text, "@");
	mangled = sf_strndup(text, len);
	if (demangle(&out, mangled, text + len))
		name = sf_session_name(session, out.text.at, out.text.count);
	else
		name = sf_session_str(session, text);
	free(out.text.at);
	return name;
}
