# SPDX-License-Identifier: LGPL-2.1
# make lint [FILES=...]. A C file that passed is not checked again until it or a header changes.

FILES ?= $(shell $(list_files))

lint_c = $(filter %.c %.h,$(FILES))
lint_python = $(filter %.py,$(FILES))
lint_typed = $(filter Documentation/%.py,$(FILES))
lint_shell = $(shell grep -slIE '^.(!.*[/ ](ba)?sh| shellcheck shell=.*)$$' /dev/null \
	$(filter-out %.c %.h %.py %.txt,$(FILES)))
# Kernel modules compile only against a guest's headers.
lint_units = $(shell grep -L '<linux/module.h>' $(filter %.c,$(FILES)) </dev/null | grep '\.c$$')

LINT_FLAGS = $(SF_CPPFLAGS) $(BUILD_LAYOUT) -Itests $(SF_CFLAGS) -O2 -Werror
$(O)/lint/tests/workloads/%: LINT_FLAGS = $(WARNINGS) -O2 -Werror
TIDY := clang-tidy --quiet
# sparse knows neither the multiarch directory nor the types that glibc declares for gcc.
SPARSE = sparse -Wsparse-error -Wno-vla -Wno-declaration-after-statement -Wno-transparent-union \
	-Wno-unknown-attribute -Wno-universal-initializer -D__STDC_NO_VLA__ \
	-gcc-base-dir $(dir $(shell $(CC) -print-libgcc-file-name)) \
	-multiarch-dir $(MULTIARCH)

.PHONY: lint-tools lint-text

lint-tools:
	$(call need,clang-format,clang-format)
	$(call need,clang-tidy,clang-tidy)
	$(call need,sparse,sparse)
	$(call need,shellcheck,shellcheck)
	$(call need,black,black)
	$(call need,flake8,flake8)
	$(call need,mypy,mypy)

lint-text: lint-tools
	$(if $(lint_c),@clang-format --dry-run -Werror $(lint_c))
	@$(PYTHON) tests/layers.py $(filter plugin/%,$(lint_c))
	$(if $(lint_shell),@shellcheck $(lint_shell))
	$(if $(lint_python),@black -q --check --diff -l 100 $(lint_python))
	$(if $(lint_python),@flake8 $(lint_python))
	$(if $(lint_typed),@mypy --strict --no-error-summary --cache-dir $(O)/mypy $(lint_typed))

$(O)/lint/%.bpf.ok: %.bpf.c .clang-tidy | lint-tools
	$(call quiet,LINT) $(CLANG) $(BPF_CFLAGS) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	@$(TIDY) $< -- $(BPF_CFLAGS) 2>/dev/null
	@touch $@

$(O)/lint/%.ok: %.c .clang-tidy | lint-tools
	$(call quiet,LINT) $(CC) $(LINT_FLAGS) -S -o /dev/null -MMD -MP -MT $@ -MF $@.d $<
	$(if $(filter plugin/%,$<),@$(SPARSE) $(LINT_FLAGS) $<)
	@$(TIDY) $< -- $(LINT_FLAGS) 2>/dev/null
	@touch $@

ifneq ($(filter lint,$(MAKECMDGOALS)),)
lint: lint-text $(patsubst %.c,$(O)/lint/%.ok,$(lint_units))

-include $(wildcard $(O)/lint/*/*.d $(O)/lint/*/*/*.d $(O)/lint/*/*/*/*.d)
endif
