# SPDX-License-Identifier: LGPL-2.1
NAME := trace-cmd-sample-filter
VERSION := 0.1.0

O ?= build
CLANG ?= clang
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
ASCIIDOCTOR ?= asciidoctor

prefix ?= /usr/local
bindir ?= $(prefix)/bin
libdir ?= $(prefix)/lib
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man
completiondir ?= $(datadir)/bash-completion/completions
moduledir = $(libdir)/trace-cmd-sample-filter
# libtraceevent does not look under /usr/local. Under a private prefix, the launcher shows it the way.
SYSTEM_PLUGINS = $(shell $(PKG_CONFIG) --variable=libdir libtraceevent 2>/dev/null)/traceevent/plugins
plugindir ?= $(if $(filter /usr /usr/local,$(prefix:/=)),$(SYSTEM_PLUGINS),$(libdir)/traceevent/plugins)

PACKAGES := libtraceevent libtracefs libtracecmd libbpf libelf libdw libzstd zlib liblzma
EXPORT_PACKAGES := sqlite3 libpq
# The libraries' headers are not ours to warn about.
includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))

BIG_ENDIAN := $(shell $(CC) -dM -E - </dev/null | grep '__BYTE_ORDER__ .*BIG')
# Zydis, which follows the branches in an Intel PT trace, is not built for big-endian machines.
ZYDIS := $(if $(BIG_ENDIAN),,-lZydis)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wundef \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SF_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -Iplugin -DSF_VERSION='"$(VERSION)"' \
	-DSF_BUILD_DIR='"$(O)"' $(if $(ZYDIS),,-DSF_NO_ZYDIS) $(call includes,$(PACKAGES) $(EXPORT_PACKAGES))
SF_CFLAGS := -std=gnu11 -fPIC -fvisibility=hidden -pthread $(WARNINGS)
SF_LDFLAGS := -pthread -Wl,--as-needed -Wl,-z,defs
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lpfm $(ZYDIS) -liberty -lm
EXPORT_LIBS = $(shell $(PKG_CONFIG) --libs $(EXPORT_PACKAGES))

MACHINE := $(shell $(CC) -dumpmachine)
# clang prints neither of these.
SYSROOT := $(shell $(CC) -print-sysroot 2>/dev/null)
MULTIARCH := $(shell $(CC) -print-multiarch 2>/dev/null || echo $(subst -unknown,,$(subst -pc-,-,$(MACHINE))))
# From clang 21 on, libbpf 1.1's BPF_CORE_READ() draws a warning on every const member.
BPF_CFLAGS := -target $(if $(BIG_ENDIAN),bpfeb,bpfel) -mcpu=v3 -O2 -g -std=gnu11 -Iinclude -Ibpf $(WARNINGS) \
	-Wno-unknown-warning-option -Wno-default-const-init-var-unsafe \
	-Wno-missing-prototypes -DSF_ARCH_$(firstword $(subst -, ,$(MACHINE))) \
	-fdebug-prefix-map=$(CURDIR)=. $(addprefix --sysroot=,$(SYSROOT)) \
	-idirafter $(SYSROOT)/usr/include/$(MULTIARCH)

objects = $(patsubst %.c,$(O)/%.o,$(1))
ENTRIES := plugin/cmd/main.c plugin/cmd/main-export.c plugin/formatter/plugin.c
SOURCES := $(filter-out plugin/launcher/% $(ENTRIES),$(sort $(wildcard plugin/*/*.c plugin/*/*/*.c)))
BPF_OBJECTS := $(call objects,$(wildcard bpf/*.bpf.c))
UNIT_SOURCES := $(wildcard tests/*/test-*.c tests/*/*/test-*.c)
UNIT_TESTS := $(patsubst %.c,$(O)/%,$(UNIT_SOURCES))
TEST_TOOLS := $(patsubst %.c,$(O)/%,$(wildcard tests/*/tool-*.c tests/*/*/tool-*.c))
WORKLOADS := $(patsubst %.c,$(O)/%,$(wildcard tests/workloads/*.c)) $(O)/tests/workloads/deep-fp

ARCHIVE := $(O)/libsample-filter.a
MODULE_DIR := $(O)/lib/trace-cmd-sample-filter
PROGRAMS := $(O)/bin/trace-cmd $(O)/bin/trace-cmd-sample-filter
MODULES := $(MODULE_DIR)/sample-filter.so $(MODULE_DIR)/export.so
FORMATTER := $(O)/lib/traceevent/plugins/plugin_sample_filter.so
MAN_PAGES := $(patsubst %.txt,$(O)/%,$(wildcard Documentation/*.[1-8].txt))

# The two programs find the rest by relative paths, so each layout has a pair of its own.
layout = -DSF_MODULE_DIR='"$(1)"' -DSF_PLUGIN_DIR='"$(2)"'
from_bindir = $(shell realpath -m --relative-to='$(bindir)' '$(1)')
BUILD_LAYOUT := $(call layout,../lib/trace-cmd-sample-filter,../lib/traceevent/plugins)
PRIVATE_PLUGINS := $(if $(filter-out $(SYSTEM_PLUGINS),$(plugindir)),$(call from_bindir,$(plugindir)))
INSTALL_LAYOUT := $(call layout,$(call from_bindir,$(moduledir)),$(PRIVATE_PLUGINS))
LAYOUT_DIR := $(O)/layout-$(firstword $(shell echo $(INSTALL_LAYOUT) | cksum))
INSTALL_PROGRAMS := $(PROGRAMS:$(O)/bin/%=$(LAYOUT_DIR)/%)

quiet = $(if $(V),,@printf '  %-5s %s\n' $(1) $@;) mkdir -p $(@D);
link = $(call quiet,LD) $(CC) $(CFLAGS) $(SF_LDFLAGS) $(LDFLAGS) -o $@ $^
link_shared = $(link) -shared -Wl,--exclude-libs,ALL

.PHONY: all doc install uninstall test-programs check check-sanitized check-kernels check-packages \
	check-matrix check-hardware bench lint clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAMS) $(INSTALL_PROGRAMS) $(MODULES) $(FORMATTER)

$(O)/dependencies-found: plugin/check-dependencies
	@CC='$(CC) $(CPPFLAGS)' CLANG='$(CLANG)' PKG_CONFIG='$(PKG_CONFIG)' ZYDIS=$(ZYDIS) \
		$< $(PACKAGES) $(EXPORT_PACKAGES)
	@mkdir -p $(@D); touch $@

$(O)/%.bpf.o: %.bpf.c | $(O)/dependencies-found
	$(call quiet,BPF) $(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/%.o: %.c | $(O)/dependencies-found
	$(call quiet,CC) $(CC) $(SF_CPPFLAGS) $(CPPFLAGS) $(SF_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# What SF_EMBED() pulls in.
$(O)/plugin/record/capture/objects.o: $(BPF_OBJECTS)
$(O)/plugin/output/export/flamegraph.o: $(addprefix plugin/output/export/flamegraph.,html js)

$(ARCHIVE): $(call objects,$(SOURCES))
	$(call quiet,AR) rm -f $@; $(AR) rcsD $@ $^

program = $(call quiet,CC) $(CC) $(SF_CPPFLAGS) $(1) $(CPPFLAGS) $(SF_CFLAGS) $(CFLAGS) \
	$(SF_LDFLAGS) $(LDFLAGS) -o $@ $< -ldl
PROGRAM_HEADERS := plugin/launcher/self.h include/entry.h

$(O)/bin/%: plugin/launcher/%.c $(PROGRAM_HEADERS) | $(O)/dependencies-found
	$(call program,$(BUILD_LAYOUT))

$(LAYOUT_DIR)/%: plugin/launcher/%.c $(PROGRAM_HEADERS) | $(O)/dependencies-found
	$(call program,$(INSTALL_LAYOUT))

$(MODULE_DIR)/sample-filter.so: $(O)/plugin/cmd/main.o $(ARCHIVE)
	$(link_shared) $(LIBS) $(LDLIBS)

$(MODULE_DIR)/export.so: $(O)/plugin/cmd/main-export.o $(ARCHIVE)
	$(link_shared) $(LIBS) $(EXPORT_LIBS) $(LDLIBS)

$(FORMATTER): $(O)/plugin/formatter/plugin.o $(ARCHIVE)
	$(link_shared) $(shell $(PKG_CONFIG) --libs libtraceevent)

# Documentation and installation

need = @command -v $(1) >/dev/null || { echo "error: $(1) is missing; install $(2)" >&2; exit 1; }

doc: $(MAN_PAGES)

$(MAN_PAGES): $(O)/%: %.txt
	$(call need,$(ASCIIDOCTOR),asciidoctor)
	$(call quiet,MAN) $(ASCIIDOCTOR) -b manpage --failure-level WARN -a reproducible \
		-a mansource='trace-cmd sample-filter $(VERSION)' -a manmanual='trace-cmd manual' -o $@ $<

HAVE_ASCIIDOCTOR = $(shell command -v $(ASCIIDOCTOR))
man_path = $(mandir)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

# With prefix=/usr, these paths may hold the real trace-cmd's files.
SHARED_PATHS = '$(DESTDIR)$(bindir)/trace-cmd' '$(DESTDIR)$(completiondir)/trace-cmd.bash'
is_ours = grep -qs 'trace-cmd sample-filter launcher'

install: all $(if $(HAVE_ASCIIDOCTOR),doc)
	@for file in $(SHARED_PATHS); do [ ! -e "$$file" ] || $(is_ours) "$$file" || { \
		echo "error: $$file belongs to trace-cmd; choose another prefix, or use make deb" >&2; \
		exit 1; }; done
	install -D -t '$(DESTDIR)$(bindir)' $(INSTALL_PROGRAMS)
	install -D -m 644 -t '$(DESTDIR)$(moduledir)' $(MODULES)
	install -D -m 644 -t '$(DESTDIR)$(plugindir)' $(FORMATTER)
	install -D -m 644 -t '$(DESTDIR)$(completiondir)' plugin/launcher/trace-cmd.bash
	install -m 644 plugin/launcher/$(NAME).bash '$(DESTDIR)$(completiondir)/$(NAME)'
ifneq ($(HAVE_ASCIIDOCTOR),)
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) '$(DESTDIR)$(call man_path,$(page))' &&) :
else
	@echo 'note: the man pages were left out; install asciidoctor to get them' >&2
endif

uninstall:
	for file in $(SHARED_PATHS); do if $(is_ours) "$$file"; then rm "$$file"; fi; done
	rm -f '$(DESTDIR)$(bindir)/$(NAME)' '$(DESTDIR)$(completiondir)/$(NAME)'
	rm -f '$(DESTDIR)$(plugindir)/$(notdir $(FORMATTER))'
	rm -f $(foreach page,$(MAN_PAGES),'$(DESTDIR)$(call man_path,$(page))')
	rm -rf '$(DESTDIR)$(moduledir)'

# Tests

$(O)/tests/%.o: SF_CPPFLAGS += -Itests

$(UNIT_TESTS) $(TEST_TOOLS): %: %.o $(ARCHIVE)
	$(link) $(ARCHIVE) $(LIBS) $(EXPORT_LIBS) -lcmocka $(LDLIBS)

$(filter $(O)/tests/filter/%,$(UNIT_TESTS) $(TEST_TOOLS)): $(O)/tests/filter/rig.o
$(O)/tests/filter/test-property: $(O)/tests/filter/oracle.o
$(O)/tests/filter/rig.o: $(O)/tests/filter/verdict.bpf.o

# Their stacks and symbols are known answers, so the user's flags stay out.
$(O)/tests/workloads/%: tests/workloads/%.c
	$(call quiet,CC) $(CC) -O2 -g -f$(if $(filter lock deep spans serve,$*),,no-)omit-frame-pointer -pthread -o $@ $<

$(O)/tests/workloads/deep-fp: tests/workloads/deep.c
	$(call quiet,CC) $(CC) -O2 -g -fno-omit-frame-pointer -o $@ $<

test-programs: all $(UNIT_TESTS) $(TEST_TOOLS) $(WORKLOADS)

pytest = SF_BUILD=$(abspath $(O)) SF_KERNELS='$(KERNELS)' SF_MATRIX='$(MATRIX)' \
	$(PYTHON) -m pytest -c tests/pytest.ini $(or $(TESTS),tests) $(1) $(PYTEST_FLAGS)

check: KERNELS ?= 6.1 6.12
check: test-programs
	$(call pytest,-m '$(or $(MARKS),not slow)')

# A finding aborts and leaves a file, so a test that expects status 1 cannot miss it. Stock
# trace-cmd loads the formatter, and with it the runtime, too late for the usual check of the order.
SANITIZED := $(O)/sanitized
SANITIZER_OPTIONS := abort_on_error=1:log_path=$(abspath $(SANITIZED))/report
# Up to gcc 13, the leak checker's guess at a dlopen()ed library's thread-local data can crash it.
check-sanitized: TESTS ?= $(addprefix tests/,pt files/tracedat files/perfdata output formatter \
	cmd/test_import.py) $(UNIT_SOURCES)
check-sanitized:
	rm -f $(SANITIZED)/report.*
	ASAN_OPTIONS=$(SANITIZER_OPTIONS):verify_asan_link_order=0:intercept_tls_get_addr=0 \
		UBSAN_OPTIONS=$(SANITIZER_OPTIONS) \
		$(MAKE) --no-print-directory O=$(SANITIZED) KERNELS= TESTS='$(TESTS)' \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all' \
		MARKS='not slow and not guest and not unsanitized' check
	@! cat $(SANITIZED)/report.* 2>/dev/null

check-kernels: KERNELS ?= 5.10 6.1 6.12 newest arm64
check-kernels: test-programs
	$(call pytest,-m guest)

check-packages check-matrix: KERNELS :=
check-packages: TESTS ?= tests/packaging
check-matrix: TESTS ?= tests/matrix
check-packages check-matrix: test-programs
	$(call pytest)

check-hardware: all $(O)/tests/workloads/known
	@SF_BUILD=$(abspath $(O)) $(PYTHON) $(CURDIR)/tests/hardware/check.py $(CHECKS)

bench: all $(WORKLOADS)
	SF_BUILD=$(abspath $(O)) $(PYTHON) $(CURDIR)/tests/bench/bench.py $(BENCH)

include debian/packages.mk tests/lint.mk tests/fuzz/fuzz.mk

clean:
	rm -rf $(O)

-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d $(O)/*/*/*/*.d)
