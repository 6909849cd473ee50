/* The system table and its services (UEFI 2.10, sections 4, 7 and 8). Unused calls are void *. */
#pragma once

#include "base.h"

struct efi_table_header {
	uint64_t signature;
	uint32_t revision, size, crc32, reserved;
};

enum {
	EFI_TPL_CALLBACK = 8,
	EFI_TPL_NOTIFY = 16,
};

#define EFI_EVENT_TIMER 0x80000000
#define EFI_EVENT_NOTIFY_WAIT 0x100
#define EFI_EVENT_NOTIFY_SIGNAL 0x200
#define EFI_EVENT_EXIT_BOOT_SERVICES 0x201

enum efi_timer_kind {
	EFI_TIMER_CANCEL,
	EFI_TIMER_PERIODIC,
};

enum efi_placement {
	EFI_ALLOCATE_ANYWHERE,
	EFI_ALLOCATE_BELOW,
	EFI_ALLOCATE_AT,
};

enum efi_memory_type {
	EFI_LOADER_CODE = 1,
	EFI_LOADER_DATA = 2,
	EFI_BOOT_SERVICES_DATA = 4,
	EFI_CONVENTIONAL_MEMORY = 7,
};

#define EFI_MEMORY_READ_PROTECTED 0x2000
#define EFI_MEMORY_SPECIAL_PURPOSE 0x40000

struct efi_memory_descriptor {
	uint32_t type;
	uint64_t start, virtual_start, pages, attributes;
};

#define EFI_LOCATE_BY_PROTOCOL 2

enum efi_open_mode {
	EFI_OPEN_BY_CHILD = 0x08,
	EFI_OPEN_BY_DRIVER = 0x10,
	EFI_OPEN_EXCLUSIVE = 0x20,
};

typedef EFIAPI void efi_notify_fn(efi_event_t event, void *context);

struct efi_boot_services {
	struct efi_table_header header;

	efi_tpl_t(EFIAPI *raise_tpl)(efi_tpl_t level);
	void(EFIAPI *restore_tpl)(efi_tpl_t level);

	efi_status_t(EFIAPI *allocate_pages)(enum efi_placement placement,
					     enum efi_memory_type type, size_t pages,
					     uint64_t *address);
	efi_status_t(EFIAPI *free_pages)(uint64_t address, size_t pages);
	efi_status_t(EFIAPI *get_memory_map)(size_t *size, void *map, size_t *key, size_t *stride,
					     uint32_t *version);
	efi_status_t(EFIAPI *allocate_pool)(enum efi_memory_type type, size_t size, void **block);
	efi_status_t(EFIAPI *free_pool)(void *block);

	efi_status_t(EFIAPI *create_event)(uint32_t type, efi_tpl_t level, efi_notify_fn *notify,
					   void *context, efi_event_t *event);
	efi_status_t(EFIAPI *set_timer)(efi_event_t event, enum efi_timer_kind kind,
					uint64_t units_of_100ns);
	void *wait_for_event;
	efi_status_t(EFIAPI *signal_event)(efi_event_t event);
	efi_status_t(EFIAPI *close_event)(efi_event_t event);
	void *check_event;

	void *install_protocol, *reinstall_protocol;
	efi_status_t(EFIAPI *uninstall_protocol)(efi_handle_t handle, const struct efi_guid *guid,
						 const void *interface);
	efi_status_t(EFIAPI *handle_protocol)(efi_handle_t handle, const struct efi_guid *guid,
					      void **interface);
	void *reserved, *register_protocol_notify, *locate_handle;
	efi_status_t(EFIAPI *locate_device_path)(const struct efi_guid *guid,
						 const struct efi_path **path,
						 efi_handle_t *handle);
	void *install_configuration_table;

	efi_status_t(EFIAPI *load_image)(efi_bool_t boot_policy, efi_handle_t parent,
					 const struct efi_path *path, const void *source,
					 size_t source_size, efi_handle_t *image);
	efi_status_t(EFIAPI *start_image)(efi_handle_t image, size_t *exit_data_size,
					  efi_char_t **exit_data);
	void *exit;
	efi_status_t(EFIAPI *unload_image)(efi_handle_t image);
	void *exit_boot_services;

	void *get_next_monotonic_count;
	efi_status_t(EFIAPI *stall)(size_t us);
	efi_status_t(EFIAPI *set_watchdog_timer)(size_t seconds, uint64_t code, size_t data_size,
						 const efi_char_t *data);

	efi_status_t(EFIAPI *connect_controller)(efi_handle_t controller, efi_handle_t *drivers,
						 const struct efi_path *remaining,
						 efi_bool_t recursive);
	efi_status_t(EFIAPI *disconnect_controller)(efi_handle_t controller, efi_handle_t driver,
						    efi_handle_t child);

	efi_status_t(EFIAPI *open_protocol)(efi_handle_t handle, const struct efi_guid *guid,
					    void **interface, efi_handle_t agent,
					    efi_handle_t controller, enum efi_open_mode mode);
	efi_status_t(EFIAPI *close_protocol)(efi_handle_t handle, const struct efi_guid *guid,
					     efi_handle_t agent, efi_handle_t controller);
	void *open_protocol_information, *protocols_per_handle;
	efi_status_t(EFIAPI *locate_handle_buffer)(uint32_t search, const struct efi_guid *guid,
						   void *key, size_t *count,
						   efi_handle_t **handles);
	efi_status_t(EFIAPI *locate_protocol)(const struct efi_guid *guid, void *registration,
					      void **interface);
	/* Pairs of a GUID and an interface, then NULL. Each does all of them or none. */
	efi_status_t(EFIAPI *install_protocols)(efi_handle_t *handle, ...);
	efi_status_t(EFIAPI *uninstall_protocols)(efi_handle_t handle, ...);

	void *calculate_crc32, *copy_memory, *set_memory;
	efi_status_t(EFIAPI *create_event_in_group)(uint32_t type, efi_tpl_t level,
						    efi_notify_fn *notify, void *context,
						    const struct efi_guid *group,
						    efi_event_t *event);
};
_Static_assert(offsetof(struct efi_boot_services, create_event_in_group) == 0x170, "layout");

/* Platform Initialization, volume 2: a CSM is about to boot as a BIOS would. */
EFI_GUID(efi_legacy_boot_guid, 0x2a571201, 0x4966, 0x47f6, 0x8b86, 0xf31e41f32f10);

enum efi_reset_kind {
	EFI_RESET_COLD,
	EFI_RESET_WARM,
	EFI_RESET_SHUTDOWN,
};

EFI_GUID(efi_global_variable_guid, 0x8be4df61, 0x93ca, 0x11d2, 0xaa0d, 0x00e098032b8c);

struct efi_runtime_services {
	struct efi_table_header header;
	efi_status_t(EFIAPI *get_time)(struct efi_time *time, void *capabilities);
	void *set_time, *get_wakeup_time, *set_wakeup_time;
	void *set_virtual_address_map, *convert_pointer;
	efi_status_t(EFIAPI *get_variable)(const efi_char_t *name, const struct efi_guid *vendor,
					   uint32_t *attributes, size_t *size, void *data);
	efi_status_t(EFIAPI *get_next_variable)(size_t *name_size, efi_char_t *name,
						struct efi_guid *vendor);
	efi_status_t(EFIAPI *set_variable)(const efi_char_t *name, const struct efi_guid *vendor,
					   uint32_t attributes, size_t size, const void *data);
	void *get_next_high_monotonic_count;
	void(EFIAPI *reset_system)(enum efi_reset_kind kind, efi_status_t status, size_t data_size,
				   void *data);
};
_Static_assert(offsetof(struct efi_runtime_services, reset_system) == 0x68, "layout");

EFI_GUID(efi_smbios_guid, 0xeb9d2d31, 0x2d88, 0x11d3, 0x9a16, 0x0090273fc14d);
EFI_GUID(efi_smbios3_guid, 0xf2fd1544, 0x9794, 0x4a2c, 0x992e, 0xe5bbcf20e394);

struct efi_configuration_table {
	struct efi_guid guid;
	const void *table;
};

struct efi_system_table {
	struct efi_table_header header;
	const efi_char_t *vendor;
	uint32_t firmware_revision;
	efi_handle_t input_handle;
	struct efi_text_input *input;
	efi_handle_t output_handle;
	struct efi_text_output *output;
	efi_handle_t error_handle;
	struct efi_text_output *error;
	struct efi_runtime_services *runtime;
	struct efi_boot_services *boot;
	size_t table_count;
	struct efi_configuration_table *tables;
};
