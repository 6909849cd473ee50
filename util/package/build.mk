# make install, make dist and make deb all lay out the same tree, which works wherever it is put.

PREFIX ?= /usr/local
# Quoted for the shell, whatever it holds.
INSTALL_ROOT = '$(subst ','\'',$(DESTDIR)$(PREFIX))'
PACKAGE_VERSION := $(VERSION)
PACKAGE_TOOLS := iblab ibboot-passthrough ibboot-serve ibboot-stamp
PACKAGE_MANUALS := $(PACKAGE_TOOLS:%=$(BUILD)/man/%.1.gz)
PACKAGE_IMAGES = $(ROMS) $(addprefix $(BUILD)/ibboot.,lkrn pxe efi usb iso)
PACKAGE_LAB_FILES := $(shell cd util && find lab/__init__.py lab/launcher -type f ! -name '*.pyc')
PACKAGE_DATE ?= $(or $(SOURCE_DATE_EPOCH),$(shell git log -1 --format=%ct 2>/dev/null),315532800)

.PHONY: install uninstall dist deb package-contents
package-contents: firmware lab $(PACKAGE_MANUALS)

$(BUILD)/ibboot.usb $(BUILD)/ibboot.iso: util/pack/notices.py LICENSE
$(BUILD)/ibboot.usb $(BUILD)/ibboot.iso: export PYTHONPATH := util

$(BUILD)/man/%.1.gz: util/package/%.1 util/% util/package/manual.py $(PACKAGE_LAB_FILES:%=util/%)
	@mkdir -p $(@D)
	$(Q)$(PYTHON) util/package/manual.py $(PACKAGE_VERSION) $< $@

# The argument is the directory above bin, lib and share. Older versions had the lab in iblab_py.
define install_tree
$(Q)rm -rf $(1)/lib/ibboot/lab $(1)/lib/ibboot/iblab_py $(1)/share/doc/ibboot
$(Q)install -d $(1)/bin $(1)/lib/ibboot $(1)/share/man/man1 $(1)/share/doc/ibboot/docs
$(Q)install -m 644 $(PACKAGE_IMAGES) $(1)/lib/ibboot
$(Q)install -m 755 $(PACKAGE_TOOLS:%=util/%) $(1)/lib/ibboot
$(Q)install -m 755 -s $(BUILD)/iblab-fabric $(1)/lib/ibboot
$(Q)for file in $(PACKAGE_LAB_FILES); do \
	install -D -m 644 util/$$file $(1)/lib/ibboot/$$file || exit; done
$(Q)for tool in $(PACKAGE_TOOLS); do ln -sf ../lib/ibboot/$$tool $(1)/bin || exit; done
$(Q)install -m 644 $(PACKAGE_MANUALS) $(1)/share/man/man1
$(Q)install -D -m 644 util/package/ibboot-serve.service -t $(1)/lib/systemd/system
$(Q)install -m 644 $(wildcard *.md) $(1)/share/doc/ibboot
$(Q)install -m 644 $(wildcard docs/*.md docs/*.svg) $(1)/share/doc/ibboot/docs
$(Q)install -m 644 LICENSE $(1)/share/doc/ibboot/copyright
$(Q)$(PYTHON) util/pack/notices.py $(1)/share/doc/ibboot
endef

install: package-contents ## Install the images, tools and manuals; takes PREFIX and DESTDIR
	$(call install_tree,$(INSTALL_ROOT))

uninstall: ## Remove what make install installed
	$(Q)for tool in $(PACKAGE_TOOLS); do rm -f $(INSTALL_ROOT)/bin/$$tool \
		$(INSTALL_ROOT)/share/man/man1/$$tool.1.gz; done
	$(Q)rm -f $(INSTALL_ROOT)/lib/systemd/system/ibboot-serve.service
	$(Q)rm -rf $(INSTALL_ROOT)/lib/ibboot $(INSTALL_ROOT)/share/doc/ibboot

DIST_NAME := ibboot-$(PACKAGE_VERSION)
dist: package-contents ## Pack the same files as build/ibboot-VERSION.tar.gz
	$(Q)rm -rf $(BUILD)/dist
	$(call install_tree,$(BUILD)/dist/$(DIST_NAME))
	$(Q)tar -C $(BUILD)/dist --sort=name --mtime=@$(PACKAGE_DATE) --owner=0 --group=0 \
		--numeric-owner --mode=g-s --format=gnu -I 'gzip -n' \
		-cf $(BUILD)/$(DIST_NAME).tar.gz $(DIST_NAME)
	@echo $(BUILD)/$(DIST_NAME).tar.gz

DEB_ROOT := $(BUILD)/deb
DEB := $(BUILD)/ibboot_$(PACKAGE_VERSION)_amd64.deb
# What the lab needs is only recommended: a boot server wants just the images and ibboot-stamp.
DEB_RECOMMENDS = $(shell awk '$$1 == "lab" { print $$2 }' util/packages.txt | LC_ALL=C sort -u | \
	paste -sd, | sed 's/,/, /g')
deb: package-contents ## Pack them as a Debian package, build/ibboot_VERSION_amd64.deb
	$(Q)rm -rf $(DEB_ROOT)
	$(call install_tree,$(DEB_ROOT)/usr)
	$(Q)install -D -m 755 $(addprefix util/package/,postinst prerm postrm) -t $(DEB_ROOT)/DEBIAN
	$(Q)cd $(DEB_ROOT) && find usr -type f | LC_ALL=C sort | xargs md5sum > DEBIAN/md5sums
	$(Q)kib=$$(find $(DEB_ROOT)/usr -type f -printf '%s\n' | awk '{ n += $$1 } END { print int(n / 1024) }'); \
		sed "s/@VERSION@/$(PACKAGE_VERSION)/; s/@KIB@/$$kib/; s/@RECOMMENDS@/$(DEB_RECOMMENDS)/" \
		util/package/control > $(DEB_ROOT)/DEBIAN/control
	$(Q)chmod 644 $(DEB_ROOT)/DEBIAN/control $(DEB_ROOT)/DEBIAN/md5sums
	$(Q)find $(DEB_ROOT) -type d -exec chmod 00755 {} +
	$(Q)find $(DEB_ROOT) -exec touch -h -d @$(PACKAGE_DATE) {} +
	$(Q)SOURCE_DATE_EPOCH=$(PACKAGE_DATE) dpkg-deb --root-owner-group --threads-max=1 \
		--build $(DEB_ROOT) $(DEB) >/dev/null
	@echo $(DEB)
