# SPDX-License-Identifier: LGPL-2.1
# make dist, deb and rpm. Packages are built from the tarball, so they prove it complete.

DIST := $(NAME)-$(VERSION)
TARBALL := $(O)/$(DIST).tar.gz
RELEASE_DATE = $(shell sed -n '/^ -- .*>  /{s///p;q}' debian/changelog)
list_files = find .ci .clang-* .flake8 .gitignore COPYING Makefile $(wildcard README.md bpf Documentation) \
	debian include plugin tests -name __pycache__ -prune -o ! -type d -print | LC_ALL=C sort
# The packages take their flags from the distribution, and none from this make.
afresh = env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u O

.PHONY: dist deb rpm

dist:
	@mkdir -p $(O)
	$(list_files) | tar -c -f $(TARBALL) -I 'gzip -9n' -T - --transform='s,^,$(DIST)/,S' \
		--format=gnu --owner=0 --group=0 --numeric-owner --mode=u+w,go=u,go-w --mtime='$(RELEASE_DATE)'

deb: dist
	$(call need,dpkg-buildpackage,dpkg-dev and debhelper)
	rm -rf $(O)/deb
	mkdir $(O)/deb
	tar -x -f $(TARBALL) -C $(O)/deb
	cd $(O)/deb/$(DIST) && $(afresh) dpkg-buildpackage --no-sign $(DEB_FLAGS)
	rm -rf $(O)/deb/$(DIST)

# Where dpkg keeps the packages, rpm cannot see that the build dependencies are there.
rpm: dist
	$(call need,rpmbuild,rpm)
	rm -rf $(O)/rpm
	$(afresh) rpmbuild -ta $(if $(wildcard /etc/debian_version),--nodeps) \
		--define '_topdir $(abspath $(O))/rpm' $(RPM_FLAGS) $(TARBALL)
