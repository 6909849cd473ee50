/* Simple Network, NII and PXE Base Code (UEFI 2.10, sections 24.1 to 24.3, and appendix E). */
#pragma once

#include "base.h"

#define EFI_NETWORK_REVISION 0x10000
#define EFI_INTERFACE_ETHERNET 1

struct efi_mac {
	uint8_t bytes[32];
};

struct efi_ip {
	_Alignas(4) uint8_t bytes[16];
};

enum efi_snp_state {
	EFI_SNP_STOPPED,
	EFI_SNP_STARTED,
	EFI_SNP_INITIALIZED,
};

enum {
	EFI_SNP_UNICAST = 0x01,
	EFI_SNP_MULTICAST = 0x02,
	EFI_SNP_BROADCAST = 0x04,
	EFI_SNP_PROMISCUOUS = 0x08,
	EFI_SNP_ALL_MULTICAST = 0x10,
};

enum {
	EFI_SNP_RECEIVE_INTERRUPT = 1,
	EFI_SNP_TRANSMIT_INTERRUPT = 2,
};

#define EFI_SNP_GROUPS_MAX 16

struct efi_snp_mode {
	enum efi_snp_state state;
	uint32_t address_size, header_size, mtu;
	uint32_t nvram_size, nvram_access_size;
	uint32_t filters_possible, filters;
	uint32_t groups_max, group_count;
	struct efi_mac groups[EFI_SNP_GROUPS_MAX];
	struct efi_mac address, broadcast, permanent_address;
	uint8_t interface_type;
	efi_bool_t address_changeable, queues_transmits, media_detectable, media_present;
};

EFI_GUID(efi_snp_guid, 0xa19832b9, 0xac25, 0x11d3, 0x9a2d, 0x0090273fc14d);
struct efi_snp {
	uint64_t revision;
	efi_status_t(EFIAPI *start)(struct efi_snp *self);
	efi_status_t(EFIAPI *stop)(struct efi_snp *self);
	efi_status_t(EFIAPI *initialize)(struct efi_snp *self, size_t extra_rx, size_t extra_tx);
	efi_status_t(EFIAPI *reset)(struct efi_snp *self, efi_bool_t thorough);
	efi_status_t(EFIAPI *shutdown)(struct efi_snp *self);
	efi_status_t(EFIAPI *receive_filters)(struct efi_snp *self, uint32_t enable,
					      uint32_t disable, efi_bool_t reset_groups,
					      size_t group_count, const struct efi_mac *groups);
	efi_status_t(EFIAPI *station_address)(struct efi_snp *self, efi_bool_t reset,
					      const struct efi_mac *address);
	void *statistics;
	efi_status_t(EFIAPI *group_address)(struct efi_snp *self, efi_bool_t ipv6,
					    const struct efi_ip *ip, struct efi_mac *mac);
	void *nvram;
	efi_status_t(EFIAPI *get_status)(struct efi_snp *self, uint32_t *interrupts, void **sent);
	efi_status_t(EFIAPI *transmit)(struct efi_snp *self, size_t header_size, size_t size,
				       void *frame, const struct efi_mac *from,
				       const struct efi_mac *to, const uint16_t *ethertype);
	efi_status_t(EFIAPI *receive)(struct efi_snp *self, size_t *header_size, size_t *size,
				      void *frame, struct efi_mac *from, struct efi_mac *to,
				      uint16_t *ethertype);
	efi_event_t wait_for_packet;
	struct efi_snp_mode *mode;
};

struct efi_undi_command {
	uint16_t operation, flags, parameters_size, data_size;
	uint64_t parameters, data;
	uint16_t status_code, status_flags, interface, control;
};

struct efi_undi {
	char signature[4];
	uint8_t len, checksum, revision, last_interface, major, minor, reserved[2];
	uint32_t implementation;
	void(EFIAPI *entry)(struct efi_undi_command *command);
	uint8_t reserved2[3], bus_count;
	uint32_t bus;
};

#define EFI_NII_REVISION 0x20000
#define EFI_NII_UNDI 1

EFI_GUID(efi_nii_guid, 0x1aced566, 0x76ed, 0x4218, 0xbc81, 0x767f1f977a89);
struct efi_nii {
	uint64_t revision;
	const struct efi_undi *undi;
	uint64_t image_address;
	uint32_t image_size;
	char name[4];
	uint8_t type, major, minor;
	efi_bool_t supports_ipv6;
	uint16_t interface;
};

struct efi_pxe_packet {
	_Alignas(4) uint8_t bytes[1472];
};

struct efi_pxe_mode {
	efi_bool_t started, ipv6_available, ipv6_supported, using_ipv6;
	efi_bool_t bis_supported, bis_detected, auto_arp, send_guid;
	efi_bool_t has_discover, has_ack, has_proxy_offer, has_pxe_discover, has_pxe_reply;
	efi_bool_t has_bis_reply, has_icmp_error, has_tftp_error, make_callbacks;
	uint8_t ttl, tos;
	struct efi_ip address, netmask;
	struct efi_pxe_packet discover, ack, proxy_offer, pxe_discover, pxe_reply, bis_reply;
	uint8_t ip_filters, filter_count;
	struct efi_ip filter_addresses[8];
	uint32_t arp_count;
	struct {
		struct efi_ip ip;
		struct efi_mac mac;
	} arp[8];
	uint32_t route_count;
	struct {
		struct efi_ip network, netmask, gateway;
	} routes[8];
	uint8_t icmp_error[504];
	uint8_t tftp_error;
	char tftp_error_text[127];
};
_Static_assert(sizeof(struct efi_pxe_mode) == 10424, "layout");

enum efi_tftp_operation {
	EFI_TFTP_GET_SIZE = 1,
	EFI_TFTP_READ = 2,
};

EFI_GUID(efi_pxe_guid, 0x03c4e603, 0xac28, 0x11d3, 0x9a2d, 0x0090273fc14d);
struct efi_pxe {
	uint64_t revision;
	efi_status_t(EFIAPI *start)(struct efi_pxe *self, efi_bool_t ipv6);
	efi_status_t(EFIAPI *stop)(struct efi_pxe *self);
	efi_status_t(EFIAPI *dhcp)(struct efi_pxe *self, efi_bool_t sort_offers);
	void *discover;
	efi_status_t(EFIAPI *tftp)(struct efi_pxe *self, enum efi_tftp_operation operation,
				   void *buffer, efi_bool_t overwrite, uint64_t *size,
				   const size_t *block_size, const struct efi_ip *server,
				   const char *path, const void *multicast, efi_bool_t discard);
	void *udp_write, *udp_read, *set_ip_filter, *arp;
	void *set_parameters, *set_station_ip, *set_packets;
	struct efi_pxe_mode *mode;
};
