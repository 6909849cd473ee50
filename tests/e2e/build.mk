.PHONY: test-lacp
test-lacp: all ## Answer LACP to Linux's bonding driver
	$(Q)$(PYTEST) -m slow tests/e2e/test_ethernet.py

.PHONY: test-scsi
test-scsi: all ## Boot by SRP on the other cards and under UEFI, and use Linux's iSCSI target
	$(Q)$(PYTEST) -m slow tests/e2e/test_srp.py tests/e2e/test_iscsi.py

.PHONY: test-nfs
test-nfs: all ## Boot by NFS on the other cards and on Ethernet, and fetch over 4 GiB; needs 6 GiB of RAM
	$(Q)$(PYTEST) -m slow tests/e2e/test_nfs.py
