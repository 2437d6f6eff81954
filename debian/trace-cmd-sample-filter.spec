# rpm has no diversions. The launcher gets a prefix of its own, which login shells put first in PATH.
%global home %{_libdir}/%{name}
%global layout %{shrink: prefix=%{_prefix} libdir=%{_libdir} mandir=%{_mandir} bindir=%{home}/bin
	completiondir=%{home}/share/bash-completion/completions V=1}
%global source_date_epoch_from_changelog 1
%global clamp_mtime_to_source_date_epoch 1
%global use_source_date_epoch_as_buildtime 1

Name:           trace-cmd-sample-filter
Version:        0.1.0
Release:        1%{?dist}
Summary:        Record perf samples through an in-kernel filter
License:        LGPL-2.1-only AND (LGPL-2.1-only OR GPL-2.0-only)
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make clang rubygem-asciidoctor
BuildRequires:  binutils-devel libpfm-devel zydis-devel
BuildRequires:  pkgconfig(libtraceevent) pkgconfig(libtracefs) pkgconfig(libtracecmd)
BuildRequires:  pkgconfig(libdebuginfod)
BuildRequires:  pkgconfig(libbpf) pkgconfig(libelf) pkgconfig(libdw) pkgconfig(libzstd)
BuildRequires:  pkgconfig(sqlite3) pkgconfig(libpq) pkgconfig(zlib) pkgconfig(liblzma)
Requires:       libtraceevent-plugin-sample-filter = %{version}-%{release}
Recommends:     %{name}-launcher
Suggests:       elfutils-debuginfod-client

%description
Samples hardware, software and tracepoint events, drops in the kernel those
that fail a typed filter, and writes the rest to a trace.dat file.

%package launcher
Summary:        Make sample-filter a subcommand of trace-cmd
Requires:       %{name} = %{version}-%{release}
Requires:       trace-cmd

%description launcher
Runs "trace-cmd sample-filter", and hands every other command to the
unmodified trace-cmd.

%package -n libtraceevent-plugin-sample-filter
Summary:        Plugin for libtraceevent that prints sample-filter recordings

%description -n libtraceevent-plugin-sample-filter
Decodes memory sources, AMD IBS registers and Intel PT events for
"trace-cmd report" and KernelShark.

%prep
%setup -q

%build
%set_build_flags
%make_build %{layout} all doc

%install
%make_install %{layout}
mkdir -p %{buildroot}%{_bindir} %{buildroot}%{_sysconfdir}/profile.d
ln -sr %{buildroot}%{home}/bin/%{name} %{buildroot}%{_bindir}
echo 'case :$PATH: in *:%{home}/bin:*) ;; *) PATH=%{home}/bin:$PATH ;; esac' \
	>%{buildroot}%{_sysconfdir}/profile.d/%{name}.sh
find %{buildroot} -name '*.so' -exec chmod 755 {} +
find %{buildroot} -name plugin_sample_filter.so -printf '/%%P\n' >plugin.files

%files
%license COPYING
%{_bindir}/%{name}
%{home}
%exclude %{home}/bin/trace-cmd
%{_mandir}/man*/%{name}*

%files launcher
%{home}/bin/trace-cmd
%config(noreplace) %{_sysconfdir}/profile.d/%{name}.sh

%files -n libtraceevent-plugin-sample-filter -f plugin.files
%license COPYING

%changelog
* Fri Dec 25 2026 The trace-cmd sample-filter project - 0.1.0-1
- First release.
