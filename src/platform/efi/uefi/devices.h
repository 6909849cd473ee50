/* Images, the driver model, PCI, disks and random numbers (UEFI 2.10, sections 9 to 14, 37). */
#pragma once

#include "services.h"

EFI_GUID(efi_loaded_image_guid, 0x5b1b31a1, 0x9562, 0x11d2, 0x8e3f, 0x00a0c969723b);
struct efi_loaded_image {
	uint32_t revision;
	efi_handle_t parent;
	struct efi_system_table *system;
	efi_handle_t device;
	const struct efi_path *file_path;
	void *reserved;
	uint32_t options_size;
	void *options;
	uint8_t *base;
	uint64_t size;
	enum efi_memory_type code_type, data_type;
	efi_status_t(EFIAPI *unload)(efi_handle_t image);
};

EFI_GUID(efi_driver_binding_guid, 0x18a031ab, 0xb443, 0x4d1a, 0xa5c0, 0x0c09261e9f71);
struct efi_driver_binding {
	efi_status_t(EFIAPI *supported)(struct efi_driver_binding *self, efi_handle_t controller,
					const struct efi_path *remaining);
	efi_status_t(EFIAPI *start)(struct efi_driver_binding *self, efi_handle_t controller,
				    const struct efi_path *remaining);
	efi_status_t(EFIAPI *stop)(struct efi_driver_binding *self, efi_handle_t controller,
				   size_t child_count, efi_handle_t *children);
	uint32_t version;
	efi_handle_t image, handle;
};

EFI_GUID(efi_component_name_guid, 0x6a7a5cff, 0xe8d9, 0x4f70, 0xbada, 0x75ab3025ce14);
struct efi_component_name {
	efi_status_t(EFIAPI *driver_name)(struct efi_component_name *self, const char *language,
					  const efi_char_t **name);
	efi_status_t(EFIAPI *controller_name)(struct efi_component_name *self,
					      efi_handle_t controller, efi_handle_t child,
					      const char *language, const efi_char_t **name);
	const char *languages;
};

#define EFI_PCI_MEMORY 0x0200
#define EFI_PCI_BUS_MASTER 0x0400
#define EFI_PCI_DUAL_ADDRESS_CYCLE 0x8000
#define EFI_PCI_MAP_COMMON_BUFFER 2

enum efi_pci_attribute_operation {
	EFI_PCI_ATTRIBUTES_GET,
	EFI_PCI_ATTRIBUTES_SET,
	EFI_PCI_ATTRIBUTES_ENABLE,
	EFI_PCI_ATTRIBUTES_DISABLE,
	EFI_PCI_ATTRIBUTES_SUPPORTED,
};

struct efi_pci_io;
typedef EFIAPI efi_status_t efi_pci_config_fn(struct efi_pci_io *self, uint32_t log2_width,
					      uint32_t offset, size_t count, void *buffer);

EFI_GUID(efi_pci_io_guid, 0x4cf5b200, 0x68b8, 0x4ca5, 0x9eec, 0xb23e3f50029a);
struct efi_pci_io {
	void *poll_memory, *poll_io, *memory_read, *memory_write, *io_read, *io_write;
	efi_pci_config_fn *config_read, *config_write;
	void *copy_memory;
	efi_status_t(EFIAPI *map)(struct efi_pci_io *self, uint32_t operation, void *host,
				  size_t *size, uint64_t *bus, void **mapping);
	efi_status_t(EFIAPI *unmap)(struct efi_pci_io *self, void *mapping);
	efi_status_t(EFIAPI *allocate_buffer)(struct efi_pci_io *self, enum efi_placement placement,
					      enum efi_memory_type type, size_t pages, void **host,
					      uint64_t attributes);
	efi_status_t(EFIAPI *free_buffer)(struct efi_pci_io *self, size_t pages, void *host);
	void *flush;
	efi_status_t(EFIAPI *get_location)(struct efi_pci_io *self, size_t *segment, size_t *bus,
					   size_t *slot, size_t *function);
	efi_status_t(EFIAPI *attributes)(struct efi_pci_io *self,
					 enum efi_pci_attribute_operation operation,
					 uint64_t attributes, uint64_t *result);
	void *get_bar_attributes, *set_bar_attributes;
	uint64_t rom_size;
	const uint8_t *rom;
};

struct efi_block_media {
	uint32_t id;
	efi_bool_t removable, present, is_partition, read_only, caches_writes;
	uint32_t block_bytes, alignment;
	uint64_t last_block;
	/* From revisions 2 and 3 on. */
	uint64_t lowest_aligned_block;
	uint32_t blocks_per_physical_block, best_transfer_blocks;
};

EFI_GUID(efi_block_io_guid, 0x964e5b21, 0x6459, 0x11d2, 0x8e39, 0x00a0c969723b);
#define EFI_BLOCK_IO_REVISION 0x2001f
struct efi_block_io;
typedef EFIAPI efi_status_t efi_block_transfer_fn(struct efi_block_io *self, uint32_t media_id,
						  uint64_t block, size_t len, void *buffer);
struct efi_block_io {
	uint64_t revision;
	const struct efi_block_media *media;
	efi_status_t(EFIAPI *reset)(struct efi_block_io *self, efi_bool_t thorough);
	efi_block_transfer_fn *read, *write;
	efi_status_t(EFIAPI *flush)(struct efi_block_io *self);
};

EFI_GUID(efi_rng_guid, 0x3152bca5, 0xeade, 0x433d, 0x862e, 0xc01cdc291f44);
struct efi_rng {
	void *get_info;
	efi_status_t(EFIAPI *get)(struct efi_rng *self, const struct efi_guid *algorithm,
				  size_t len, void *bytes);
};

/* From the Platform Initialization specification, volume 2: the CPU Architectural Protocol. */
EFI_GUID(efi_cpu_guid, 0x26baccb1, 0x6f42, 0x11d4, 0xbce7, 0x0080c73c8881);
struct efi_cpu {
	void *flush_data_cache, *enable_interrupt, *disable_interrupt, *get_interrupt_state;
	void *init, *register_interrupt_handler, *get_timer_value;
	efi_status_t(EFIAPI *set_memory_attributes)(struct efi_cpu *self, uint64_t start,
						    uint64_t size, uint64_t attributes);
};
