/* Files and the two protocols that load one (UEFI 2.10, sections 13.1 to 13.5). */
#pragma once

#include "base.h"

EFI_GUID(efi_load_file_guid, 0x56ec3091, 0x954c, 0x11d2, 0x8e3f, 0x00a0c969723b);
EFI_GUID(efi_load_file2_guid, 0x4006c0c1, 0xfcb3, 0x403e, 0x996d, 0x4a6c8724e06d);
struct efi_load_file {
	efi_status_t(EFIAPI *load)(struct efi_load_file *self, const struct efi_path *path,
				   efi_bool_t boot_policy, size_t *size, void *buffer);
};

#define EFI_FILE_REVISION 0x10000
#define EFI_FILE_MODE_READ 1
#define EFI_FILE_READ_ONLY 0x01
#define EFI_FILE_DIRECTORY 0x10
#define EFI_FILE_END UINT64_MAX

struct efi_file {
	uint64_t revision;
	efi_status_t(EFIAPI *open)(struct efi_file *self, struct efi_file **opened,
				   const efi_char_t *name, uint64_t mode, uint64_t attributes);
	efi_status_t(EFIAPI *close)(struct efi_file *self);
	efi_status_t(EFIAPI *remove)(struct efi_file *self);
	efi_status_t(EFIAPI *read)(struct efi_file *self, size_t *size, void *buffer);
	void *write;
	efi_status_t(EFIAPI *get_position)(struct efi_file *self, uint64_t *position);
	efi_status_t(EFIAPI *set_position)(struct efi_file *self, uint64_t position);
	efi_status_t(EFIAPI *get_info)(struct efi_file *self, const struct efi_guid *kind,
				       size_t *size, void *buffer);
	void *set_info, *flush;
};

EFI_GUID(efi_file_info_guid, 0x09576e92, 0x6d3f, 0x11d2, 0x8e39, 0x00a0c969723b);
struct efi_file_info {
	uint64_t size, file_size, physical_size;
	struct efi_time created, accessed, modified;
	uint64_t attributes;
	efi_char_t name[];
};

EFI_GUID(efi_volume_info_guid, 0x09576e93, 0x6d3f, 0x11d2, 0x8e39, 0x00a0c969723b);
struct efi_volume_info {
	uint64_t size;
	efi_bool_t read_only;
	uint64_t volume_size, free_space;
	uint32_t block_size;
	efi_char_t label[];
};

EFI_GUID(efi_file_system_guid, 0x964e5b22, 0x6459, 0x11d2, 0x8e39, 0x00a0c969723b);
struct efi_file_system {
	uint64_t revision;
	efi_status_t(EFIAPI *open_volume)(struct efi_file_system *self, struct efi_file **root);
};
